package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.ContainerServer;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Reply;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** boto3 in a sandbox against MinIO. What is really in the store is read on the host, with the store's own keys. */
class S3BridgeIT {
    private static final String SECRET = "minio-secret-0123456789";
    private static final Path TOOLS = Command.CHECKOUT.resolve(".tools");

    @TempDir
    static Path folder;

    @AutoClose
    static ContainerServer minio;

    @AutoClose
    static StdioClient client;

    @BeforeAll
    static void start() throws Exception {
        Runtimes.require("bubblewrap");
        String onPath = Command.run("sh", "-c", "command -v minio").stdout().strip();
        Path program = onPath.isEmpty() ? Runtimes.install("minio").resolve("bin/minio") : Path.of(onPath);
        String packages = Command.run(
                        Runtimes.install("boto3") + "/bin/python",
                        "-c",
                        "import sysconfig; print(sysconfig.get_path('purelib'))")
                .stdout()
                .strip();
        minio = ContainerServer.start(
                program,
                List.of("server", "/tmp/data", "--address", "127.0.0.1:9000"),
                Map.of(
                        "MINIO_ROOT_USER",
                        "gateway",
                        "MINIO_ROOT_PASSWORD",
                        SECRET,
                        "MINIO_BROWSER",
                        "off",
                        "MINIO_UPDATE",
                        "off"),
                9000);
        inStore("""
                s3.create_bucket(Bucket='artifacts')
                s3.create_bucket(Bucket='private')
                for key in 'other/secret', 'team-b/secret', 'docs/manual':
                    s3.put_object(Bucket='artifacts', Key=key, Body=key)""");
        Path config = Files.writeString(folder.resolve("config.yaml"), """
                credentials:
                  store: {type: s3, endpoint: "http://127.0.0.1:%d", region: us-east-1, user: gateway, secretEnv: STORE_SECRET, offer: {bucket: artifacts, prefix: "shared/"}}
                """.formatted(minio.loopbackPort()));
        Path spec = Files.writeString(folder.resolve("spec.yaml"), """
                apiVersion: v1
                kind: AgentSandbox
                spec:
                  integrations:
                    - {type: s3, credentials: store, bucket: artifacts, prefix: "team/"}
                    - {type: s3, credentials: store, bucket: artifacts, prefix: "docs/", readOnly: true}
                """);
        client = new StdioClient(
                folder.resolve("state"),
                Map.of("AGENTIC_SANDBOX_RUNTIME", "bubblewrap", "STORE_SECRET", SECRET),
                "--config",
                config.toString(),
                "--spec",
                spec.toString(),
                "--mount",
                packages + ":/boto3");
        assertThat(client.python("""
                import sys; sys.path.insert(0, '/boto3')
                import boto3, botocore, hashlib, io, os, urllib.request
                s3, B = boto3.client('s3'), os.environ['S3_BUCKET']
                def read(key): return s3.get_object(Bucket=B, Key=key)['Body'].read()
                def error(call, **arguments):
                    try:
                        call(**{'Bucket': B, **arguments})
                    except botocore.exceptions.ClientError as e:
                        return e.response['Error']['Code']
                B, os.environ['S3_PREFIX']""")).isEqualTo("('artifacts', 'team/')");
    }

    @Test
    void boto3ReadsAndWritesItsPrefixWithoutTheKeys() throws Exception {
        assertThat(client.python("""
                key = 'team/plain/a b+é&<%41?.txt'
                s3.head_bucket(Bucket=B)
                s3.put_object(Bucket=B, Key=key, Body=b'hello', Metadata={'by': 'an  agent'}, ContentDisposition='inline; filename=é'.encode().decode('latin-1'))
                s3.put_object(Bucket=B, Key='team/plain/empty', Body=b'')
                s3.copy_object(Bucket=B, Key='team/plain/copy', CopySource={'Bucket': B, 'Key': key})
                s3.copy_object(Bucket=B, Key='team/plain/manual', CopySource={'Bucket': B, 'Key': 'docs/manual'})
                pages = s3.get_paginator('list_objects_v2').paginate(Bucket=B, Prefix='team/plain/', PaginationConfig={'PageSize': 3})
                assert [entry['Key'] for page in pages for entry in page['Contents']] == [key, 'team/plain/copy', 'team/plain/empty', 'team/plain/manual']
                assert s3.head_object(Bucket=B, Key=key)['Metadata'] == {'by': 'an  agent'}
                assert s3.get_object(Bucket=B, Key=key, Range='bytes=1-2')['Body'].read() == b'el'
                assert urllib.request.urlopen(s3.generate_presigned_url('get_object', {'Bucket': B, 'Key': key})).read() == b'hello'
                assert urllib.request.urlopen(s3.generate_presigned_url('get_object', {'Bucket': B, 'Key': key}) + '&x-amz-checksum-mode=ENABLED').read() == b'hello'
                assert error(s3.create_bucket) == 'BucketAlreadyOwnedByYou'
                s3.delete_objects(Bucket=B, Delete={'Objects': [{'Key': key}, {'Key': 'team/plain/empty'}]})
                s3.delete_object(Bucket=B, Key='team/plain/manual')
                error(s3.get_object, Key=key)""")).isEqualTo("'NoSuchKey'");
        assertThat(inStore("print([(key, read(key)) for key in keys() if key.startswith('team/plain/')])"))
                .isEqualTo("[('team/plain/copy', b'hello')]");
        assertThat(client.shell("env")).contains("AWS_SECRET_ACCESS_KEY").doesNotContain(SECRET);
    }

    @OnEveryRuntime
    void pandasReadsAndWritesABucketAsAFolder(String runtime, @TempDir Path state) throws Exception {
        Runtimes.require(runtime);
        String prefix = "shared/" + runtime + "/";
        inStore("for key in 'in put é.csv', 'old', 'deep/gone': s3.put_object(Bucket='artifacts', Key='" + prefix
                + "' + key, Body=b'n\\n1\\n2\\n')");
        String inPrefix = "print({key[" + prefix.length() + ":]: read(key) for key in keys() if key.startswith('"
                + prefix + "')})";
        String spec = "{'spec': {'integrations': [{'type': 's3', 'credentials': 'store', 'prefix': '" + prefix
                + "', 'mount': 'data', 'readOnly': ?}]}}";
        List<String> flags = List.of(
                "--port",
                "0",
                "--pool",
                "0",
                "--runtime",
                runtime,
                "--config",
                folder.resolve("config.yaml").toString());
        try (Server server = Server.start("serve", state, Map.of("STORE_SECRET", SECRET), flags)) {
            Rest api = Rest.of(server);
            String writer = api.create(spec.replace("?", "false"));
            JsonObject result = api.python(writer, """
        import os, pandas
        (pandas.read_csv('data/in put é.csv') * 2).to_csv('data/deep/out.csv', index=False)
        os.remove('data/old'); open('outside', 'w').close(); os.symlink('..', 'data/up')""");
            assertThat(result.get("exception")).isNull();
            assertThat(result.strings("notices").toString())
                    .contains("is a copy of s3://artifacts/" + prefix, "data/up' cannot be stored");
            String written =
                    "{'deep/gone': b'n\\n1\\n2\\n', 'deep/out.csv': b'n\\n2\\n4\\n', 'in put é.csv': b'n\\n1\\n2\\n'}";
            assertThat(inStore(inPrefix)).isEqualTo(written);

            String reader = api.create(spec.replace("?", "true"));
            JsonObject refused = api.exec(
                    reader,
                    "cat data/deep/out.csv; rm -f data/deep/gone; curl -s $AWS_ENDPOINT_URL/artifacts/other/secret");
            assertThat(refused.text("stdout")).startsWith("n\n2\n4\n").contains("AccessDenied");
            assertThat(refused.strings("notices").toString()).contains("was not written to the bucket");
            assertThat(inStore(inPrefix)).isEqualTo(written);

            inStore("s3.delete_object(Bucket='artifacts', Key='" + prefix
                    + "deep/gone'); s3.put_object(Bucket='artifacts', Key='" + prefix
                    + "deep/out.csv', Body=b'theirs')");
            api.post("/sandboxes/" + writer + "/stop", "").json();
            assertThat(api.shell(writer, "ls data/deep; cat data/deep/out.csv; rm -r data"))
                    .isEqualTo("out.csv\ntheirs");
            api.post(
                            "/sandboxes/" + writer + "/exec",
                            "{'command': 'sleep 1; echo late > data/late', 'background': true}")
                    .json();
            Eventually.holds(() -> assertThat(inStore(inPrefix)).contains("'late': b'late\\n'", "b'theirs'"));
        }
    }

    @Test
    void multipartUploadsAndCopiesArriveWhole() throws Exception {
        String digest = client.python("""
                data = os.urandom(17 << 20)
                s3.upload_fileobj(io.BytesIO(data), B, 'team/big')
                s3.copy({'Bucket': B, 'Key': 'team/big'}, B, 'team/big-copy')
                assert s3.head_object(Bucket=B, Key='team/big-copy')['ETag'].endswith('-3"')
                back = io.BytesIO()
                s3.download_fileobj(B, 'team/big-copy', back)
                assert back.getvalue() == data

                upload = dict(Bucket=B, Key='team/dropped', UploadId=s3.create_multipart_upload(Bucket=B, Key='team/dropped')['UploadId'])
                s3.upload_part(**upload, PartNumber=1, Body=b'part')
                assert len(s3.list_parts(**upload)['Parts']) == 1
                assert len(s3.list_multipart_uploads(Bucket=B, Prefix='team/dropped')['Uploads']) == 1
                s3.abort_multipart_upload(**upload)
                assert error(s3.list_parts, **upload) == 'NoSuchUpload'
                hashlib.sha256(data).hexdigest()""");
        assertThat(inStore("print(repr(hashlib.sha256(read('team/big')).hexdigest()))"))
                .isEqualTo(digest);
    }

    @Test
    void trailingChecksumsAndSignedChunksWork() throws Exception {
        assertThat(client.python("""
                # Over plain HTTP boto3 would put the checksum in a header.
                def trail(context, **_): context['checksum']['request_algorithm']['in'] = 'trailer'
                trailing, sent = boto3.client('s3'), []
                trailing.meta.events.register('before-call.s3.UploadPart', trail)
                trailing.meta.events.register('before-send.s3.UploadPart', lambda request, **_: sent.append(request.headers['x-amz-content-sha256']))
                data = os.urandom(9 << 20)
                trailing.upload_fileobj(io.BytesIO(data), B, 'team/trailed')
                assert sent == [b'STREAMING-UNSIGNED-PAYLOAD-TRAILER'] * 2, sent
                assert read('team/trailed') == data

                def put_signed(key, checksum):
                    signature = ';chunk-signature=' + '0' * 64
                    headers = {'x-amz-content-sha256': 'STREAMING-AWS4-HMAC-SHA256-PAYLOAD', 'x-amz-decoded-content-length': '5', 'Content-Encoding': 'aws-chunked'}
                    body = f'2{signature}\\r\\nhe\\r\\n3{signature}\\r\\nllo\\r\\n0{signature}\\r\\n'
                    if checksum:
                        headers['x-amz-content-sha256'] += '-TRAILER'
                        headers['x-amz-trailer'] = 'x-amz-checksum-crc32'
                        body += f'x-amz-checksum-crc32:{checksum}\\r\\nx-amz-trailer-signature:0\\r\\n'
                    try:
                        urllib.request.urlopen(urllib.request.Request(f'{s3.meta.endpoint_url}/{B}/{key}', (body + '\\r\\n').encode(), headers, method='PUT'))
                    except urllib.error.HTTPError as e:
                        return e.code
                    return read(key)
                put_signed('team/signed', ''), put_signed('team/checked', 'NhCmhg=='), put_signed('team/damaged', 'AAAAAA==')""")).isEqualTo("(b'hello', b'hello', 400)");
    }

    @Test
    void nothingOutsideThePrefixIsReadOrChanged() throws Exception {
        Reply reply = client.begin("run_code", "code", """
                s3.put_object(Bucket=B, Key='team/kept', Body=b'kept')
                codes = [
                    error(s3.get_object, Key='other/secret'),
                    error(s3.get_object, Key='team-b/secret'),
                    error(s3.put_object, Key='other/new', Body=bytes(4 << 20)),
                    error(s3.put_object, Key='team/../other/new', Body=b'x'),
                    error(s3.put_object, Bucket='private', Key='team/new', Body=b'x'),
                    error(s3.put_object, Key='docs/manual', Body=b'x'),
                    error(s3.put_object, Key='team/public', Body=b'x', ACL='public-read'),
                    error(s3.list_objects_v2),
                    error(s3.copy_object, Key='team/taken', CopySource='artifacts/other/secret'),
                    error(s3.delete_objects, Delete={'Objects': [{'Key': 'team/kept'}, {'Key': 'other/secret'}]}),
                    error(s3.get_bucket_policy),
                    error(s3.delete_bucket),
                ]
                assert set(codes) == {'AccessDenied'}, codes
                error(s3.head_object, Key='other/secret'), read('team/kept'), read('docs/manual')""").reply();
        assertThat(reply.fields().get("exception")).isNull();
        assertThat(reply.fields().text("result")).isEqualTo("('403', b'kept', b'docs/manual')");
        assertThat(reply.text()).contains("Use keys and listing prefixes under s3://artifacts/team/");
        assertThat(inStore("print([key for key in keys() if not key.startswith(('team/', 'shared/'))])"))
                .isEqualTo("['docs/manual', 'other/secret', 'team-b/secret']");
    }

    private static String inStore(String code) throws Exception {
        ProcessBuilder python = new ProcessBuilder(TOOLS + "/boto3/bin/python", "-");
        // Neither a proxy nor the user's AWS settings may lead it elsewhere.
        python.environment().clear();
        python.environment().put("HOME", folder.toString());
        Command.Outcome outcome = Command.run(python, """
                import boto3, hashlib
                s3 = boto3.client('s3', 'us-east-1', endpoint_url='http://127.0.0.1:%d', aws_access_key_id='gateway', aws_secret_access_key='%s')
                def keys(): return [entry['Key'] for entry in s3.list_objects_v2(Bucket='artifacts')['Contents']]
                def read(key): return s3.get_object(Bucket='artifacts', Key=key)['Body'].read()
                %s
                """.formatted(minio.loopbackPort(), SECRET, code));
        assertThat(outcome.exitCode()).as(outcome.stderr()).isZero();
        return outcome.stdout().strip();
    }
}
