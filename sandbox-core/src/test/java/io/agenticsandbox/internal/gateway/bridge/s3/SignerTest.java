package io.agenticsandbox.internal.gateway.bridge.s3;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.SecretValue;
import io.agenticsandbox.internal.os.net.HttpHead;
import java.io.InputStream;
import java.net.URI;
import java.time.Instant;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/**
 * The four examples of "Signature Calculations for the Authorization Header" in the S3 API reference, with its example
 * keys. Signer uses internal classes of the AWS SDK, which any release may change. Nothing is sent.
 */
class SignerTest {
    private static final Scope EXAMPLE = new Scope(
            URI.create("https://examplebucket.s3.amazonaws.com"),
            "us-east-1",
            "examplebucket",
            "",
            false,
            "AKIAIOSFODNN7EXAMPLE",
            SecretValue.of("wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
            Optional.empty());
    private static final String BODY_HASH = "x-amz-content-sha256";
    private static final String EMPTY = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

    @Test
    void getObject() throws Exception {
        assertSigned(
                HttpHead.request("GET", "/test.txt").add("Range", "bytes=0-9").add(BODY_HASH, EMPTY),
                "host;range;x-amz-content-sha256;x-amz-date",
                "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
    }

    @Test
    void putObject() throws Exception {
        assertSigned(
                HttpHead.request("PUT", "/test$file.text")
                        .add("Date", "Fri, 24 May 2013 00:00:00 GMT")
                        .add("x-amz-storage-class", "REDUCED_REDUNDANCY")
                        .add(BODY_HASH, "44ce7dd67c959e0d3524ffac1771dfbba87d2b6b4b4e99e42034a8b803f8b072"),
                "date;host;x-amz-content-sha256;x-amz-date;x-amz-storage-class",
                "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd");
    }

    @Test
    void getBucketLifecycle() throws Exception {
        assertSigned(
                HttpHead.request("GET", "/?lifecycle").add(BODY_HASH, EMPTY),
                "host;x-amz-content-sha256;x-amz-date",
                "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
    }

    @Test
    void listObjects() throws Exception {
        assertSigned(
                HttpHead.request("GET", "/?max-keys=2&prefix=J").add(BODY_HASH, EMPTY),
                "host;x-amz-content-sha256;x-amz-date",
                "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
    }

    /** The examples name the bucket in the host, which the rules refuse. The signer does not read the operation. */
    private static void assertSigned(HttpHead head, String headers, String signature) throws Refusal {
        Signer.sign(
                new PermittedRequest(
                        Operation.GET_OBJECT,
                        Target.parse(head.target()),
                        EXAMPLE,
                        head,
                        InputStream.nullInputStream()),
                Instant.parse("2013-05-24T00:00:00Z"));
        assertThat(head.first("Host")).contains("examplebucket.s3.amazonaws.com");
        assertThat(head.first("X-Amz-Date")).contains("20130524T000000Z");
        assertThat(head.first("Authorization"))
                .contains("AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request, "
                        + "SignedHeaders=" + headers + ", Signature=" + signature);
    }
}
