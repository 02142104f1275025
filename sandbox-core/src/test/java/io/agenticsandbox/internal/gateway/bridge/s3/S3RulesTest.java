package io.agenticsandbox.internal.gateway.bridge.s3;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.Integration;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SecretValue;
import io.agenticsandbox.internal.os.net.HttpHead;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class S3RulesTest {
    private static final Integration TEAM = Integration.of(Integration.Type.S3, URI.create("http://127.0.0.1:9000"))
            .withUser("access")
            .withSecret(SecretValue.of("secret"))
            .withBucket("data")
            .withPrefix("team");
    private static final Scopes SCOPES = new Scopes(List.of(
            TEAM,
            TEAM.withPrefix("second/"),
            TEAM.withPrefix("docs/").withReadOnly(true),
            TEAM.withPrefix("docs/drafts/"),
            Integration.of(Integration.Type.S3, URI.create("http://127.0.0.1:9001"))
                    .withUser("far")
                    .withSecret(SecretValue.of("secret"))
                    .withBucket("whole")));

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GET /data/team/a+b%20%c3%a9*~?x-id=GetObject           | /data/team/a%2Bb%20%C3%A9%2A~
            GET /data/team%2Fa..b/.c?X-Amz-Signature=0&versionId=1 | /data/team/a..b/.c?versionId=1
            GET /data/?list-type=2&prefix=team/a+b                 | /data?list-type=2&prefix=team%2Fa%20b
            GET /data/team/a%3Facl                                 | /data/team/a%3Facl
            GET /data/docs/a                                       | /data/docs/a
            PUT /data/docs/drafts/a                                | /data/docs/drafts/a
            POST /data/team/a?uploads                              | /data/team/a?uploads=
            HEAD /data                                             | /data
            GET /whole                                             | /whole
            """)
    void theStoreGetsWhatWasCheckedEncodedAnew(String line, String target) throws Exception {
        assertThat(check(line, "").head().target()).isEqualTo(target);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GET | x-amz-checksum-mode=ENABLED
            GET | X-Amz-Checksum-Mode=ENABLED
            PUT | x-amz-checksum-crc32=AAAAAA%3D%3D&x-amz-sdk-checksum-algorithm=CRC32
            PUT | partNumber=1&uploadId=u&x-amz-checksum-crc32=AAAAAA%3D%3D&x-amz-sdk-checksum-algorithm=CRC32
            """)
    void aPresignedUrlKeepsTheChecksumsThatItsSdkAdded(String method, String query) throws Exception {
        assertThat(check(method + " /data/team/a?X-Amz-Signature=0&" + query, "")
                        .head()
                        .target())
                .isEqualTo("/data/team/a?" + query);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            PUT /data/team/a       | x-amz-source-expected-bucket-owner | 111122223333
            GET /data?prefix=team/ | x-amz-optional-object-attributes   | RestoreStatus
            """)
    void aHeaderThatOnlyChecksOrReadsPasses(String line, String name, String value) throws Exception {
        assertThat(check(line, "", name + ": " + value).head().first(name)).contains(value);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GET /data/other/a                      | not open
            GET /data/team-secrets/a               | not open
            GET /other/team/a                      | not open
            HEAD /other                            | not open
            GET /                                  | not open
            GET /data                              | not open
            GET /data?prefix=team                  | not open
            GET /data?uploads                      | not open
            GET /data?versions&prefix=other/       | not open
            GET /data?prefix=team/&prefix=         | twice
            GET /data?prefix=team/../              | dot segment
            GET /data/team/../a                    | dot segment
            GET /data/team/%2e%2E%2fa              | dot segment
            GET /data/team/%252e%252e%252fa        | dot segment
            GET /data/team/..%5Ca                  | dot segment
            GET /data/team/%20..%20/a              | dot segment
            GET /data/team/a%00                    | control character
            DELETE /whole//                        | leading slash
            GET /data/team/%c0%ae                  | UTF-8
            GET /data/team/%zz                     | malformed escape
            GET /data/team/a?uploadId=../b         | malformed uploadId
            PUT /data/docs/a                       | takes no writes
            DELETE /data/docs/a                    | takes no writes
            POST /data/docs/a?uploads              | takes no writes
            PUT /data/team/a?acl                   | not allowed
            PUT /data/team/a?uploadId=1&%61cl      | not allowed
            PUT /data/team/a?x-amz-acl=public-read | not allowed
            DELETE /data/team/a?versionId=1        | not allowed
            GET /data?policy&prefix=team/          | not allowed
            PUT /whole?lifecycle                   | not allowed
            DELETE /whole                          | not allowed
            POST /whole                            | not allowed
            """)
    void whatLeadsOutsideIsRefused(String line, String reason) {
        assertThatThrownBy(() -> check(line, "")).isInstanceOf(Refusal.class).hasMessageContaining(reason);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            x-amz-acl: public-read                     | header
            X-Amz-Grant-Read: id=1                     | header
            x-amz-object-lock-mode: COMPLIANCE         | header
            X-Amz-Meta-Snowball-Auto-Extract: true     | header
            x-amz-copy-source: data/other/a            | not open
            x-amz-copy-source: /data/team/%2e%2e/a     | dot segment
            x-amz-copy-source: data/team/a?acl         | at most a versionId
            x-amz-copy-source: whole/a                 | another store
            x-amz-content-sha256: STREAMING-ANYTHING   | decoded-content-length
            """)
    void aHeaderCannotWidenAWrite(String header, String reason) {
        assertThatThrownBy(() -> check("PUT /data/team/a", "", header))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining(reason);
    }

    @Test
    void onlyKnownHeadersReachTheStore() throws Exception {
        HttpHead head = check(
                        "PUT /data/team/a",
                        "",
                        "Authorization: dummy",
                        "Host: other",
                        "X-Minio-Force-Delete: true",
                        "x-amz-acl: private",
                        "x-amz-meta-a: b",
                        "x-amz-copy-source: data/docs/a b?versionId=1")
                .head();
        assertThat(head.headers())
                .extracting(header -> header.name() + ": " + header.value())
                .containsExactlyInAnyOrder(
                        "x-amz-meta-a: b",
                        "x-amz-copy-source: /data/docs/a%20b?versionId=1",
                        "Content-Length: 0",
                        "x-amz-content-sha256: UNSIGNED-PAYLOAD");
    }

    @Test
    void aDeletionIsWrittenAnew() throws Exception {
        PermittedRequest deletion = check(
                "POST /data?delete",
                "<Delete> <Object><Key>team/<!-- x --><![CDATA[<&]]></Key></Object><Quiet>true</Quiet></Delete><Delete/>",
                "x-amz-checksum-crc32: AAAAAA==");
        assertThat(deletion.body())
                .asString(UTF_8)
                .endsWith("\"><Object><Key>team/&lt;&amp;</Key></Object><Quiet>true</Quiet></Delete>");
        assertThat(deletion.head().first("x-amz-checksum-crc32")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            <Key>other/a</Key>                          | not open
            <Key>team/&#46;./a</Key>                    | dot segment
            <Key>docs/a</Key>                           | takes no writes
            <Key>second/a</Key>                         | several
            <Key>team/a</Key><Key>other/a</Key>         | must list
            <Key>team/a</Key><VersionId>1</VersionId>   | must list
            <Key>&undefined;</Key>                      | must list
            """)
    void everyKeyOfADeletionIsChecked(String second, String reason) {
        assertThatThrownBy(() -> check(
                        "POST /data?delete",
                        "<Delete><Object><Key>team/a</Key></Object><Object>" + second + "</Object></Delete>"))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining(reason);
    }

    @Test
    void aDeletionTakesNoDoctype() {
        assertThatThrownBy(() -> check(
                        "POST /data?delete",
                        "<!DOCTYPE Delete [<!ENTITY key 'team/a'>]><Delete><Object><Key>&key;</Key></Object></Delete>"))
                .isInstanceOf(Refusal.class);
    }

    @Test
    void signedChunksBecomeAPlainBody() throws Exception {
        PermittedRequest put = chunked(
                "2;chunk-signature=ab\r\nhe\r\n3;chunk-signature=cd\r\nllo\r\n0;chunk-signature=ef\r\n\r\n",
                "Content-Encoding: aws-chunked, gzip");
        assertThat(put.body()).hasContent("hello");
        assertThat(put.head().all("Content-Length")).containsExactly("5");
        assertThat(put.head().all("Content-Encoding")).containsExactly("gzip");
    }

    @Test
    void aTrailingChecksumStaysAndItsSignatureGoes() throws Exception {
        PermittedRequest put = chunked(
                "5;chunk-signature=ab\r\nhello\r\n0;chunk-signature=cd\r\nx-amz-checksum-crc32:NhCmhg==\r\nx-amz-trailer-signature:ef\r\n\r\n",
                "x-amz-trailer: x-amz-checksum-crc32");
        assertThat(put.body()).asString(UTF_8).isEqualTo("5\r\nhello\r\n0\r\nx-amz-checksum-crc32:NhCmhg==\r\n\r\n");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "6\r\nhello!\r\n0\r\n\r\n",
                "5\r\nhello\r\n1\r\n!\r\n0\r\n\r\n",
                "4\r\nhell\r\n0\r\n\r\n",
                "5\r\nhello\r\n",
                "-5\r\nhello\r\n0\r\n\r\n"
            })
    void chunksOfAnotherLengthThanAnnouncedFailBeforeTheirEndIsSent(String body) throws Exception {
        InputStream outgoing = chunked(body, "Content-Encoding: aws-chunked").body();
        assertThatThrownBy(outgoing::read).isInstanceOf(IOException.class);
    }

    @Test
    void aSessionTokenIsSentAndSigned() throws Exception {
        PermittedRequest get = PermittedRequest.check(
                HttpHead.request("GET", "/data/team/a"),
                InputStream.nullInputStream(),
                new Scopes(List.of(TEAM.withRegion("eu-west-1").withSessionToken(SecretValue.of("token")))));
        Signer.sign(get, Instant.EPOCH);
        assertThat(get.head().first("X-Amz-Security-Token")).contains("token");
        assertThat(get.head().first("Authorization").orElseThrow()).contains("/eu-west-1/s3/", ";x-amz-security-token");
    }

    @Test
    void badSettingsAreRefused() {
        Integration bare = Integration.of(Integration.Type.S3, URI.create("http://127.0.0.1"))
                .withBucket("data")
                .withUser("access");
        Integration withPath = Integration.of(Integration.Type.S3, URI.create("http://127.0.0.1/data"))
                .withBucket("data")
                .withUser("access")
                .withSecret(SecretValue.of("secret"));
        List<List<Integration>> settings = List.of(
                List.of(bare),
                List.of(withPath),
                List.of(TEAM.withBucket("")),
                List.of(TEAM.withBucket("a/b")),
                List.of(TEAM.withRegion("")),
                List.of(TEAM.withPrefix("/team")),
                List.of(TEAM.withPrefix("team/..")),
                List.of(TEAM.withSessionToken(SecretValue.of("a\n"))),
                List.of(TEAM, TEAM.withPrefix("team/")),
                List.of(TEAM, TEAM.withPrefix("team/frozen/").withReadOnly(true)));
        assertThat(settings)
                .allSatisfy(setting -> assertThatThrownBy(() -> new Scopes(setting))
                        .isInstanceOfSatisfying(
                                SandboxException.class,
                                refusal -> assertThat(refusal.code()).isEqualTo(INVALID_ARGUMENT)));
    }

    private static PermittedRequest chunked(String body, String header) throws IOException, Refusal {
        return check(
                "PUT /data/team/a",
                body,
                "x-amz-content-sha256: STREAMING-AWS4-HMAC-SHA256-PAYLOAD",
                "x-amz-decoded-content-length: 5",
                header);
    }

    private static PermittedRequest check(String line, String body, String... headers) throws IOException, Refusal {
        String head = line + " HTTP/1.1\r\n" + String.join("\r\n", headers) + "\r\n\r\n";
        return PermittedRequest.check(
                HttpHead.readRequest(new ByteArrayInputStream(head.getBytes(UTF_8))),
                new ByteArrayInputStream(body.getBytes(UTF_8)),
                SCOPES);
    }
}
