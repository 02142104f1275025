package io.agenticsandbox.internal.gateway.bridge.s3;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.http.auth.aws.internal.signer.CredentialScope;
import software.amazon.awssdk.http.auth.aws.internal.signer.V4Properties;
import software.amazon.awssdk.http.auth.aws.internal.signer.V4RequestSigner;
import software.amazon.awssdk.identity.spi.AwsCredentialsIdentity;
import software.amazon.awssdk.identity.spi.AwsSessionCredentialsIdentity;

/** The only class that names the AWS SDK, which is therefore loaded with the first request. */
final class Signer {
    private Signer() {}

    /** Uses the layer below AwsV4HttpSigner, which cannot be told a body's hash and would read the body for it. */
    static void sign(PermittedRequest request, Instant now) {
        Scope scope = request.scope();
        SdkHttpRequest.Builder unsigned = SdkHttpRequest.builder()
                .uri(scope.endpoint())
                .method(SdkHttpMethod.fromValue(request.head().method()))
                .encodedPath(request.target().encodedPath());
        request.target().query().forEach(unsigned::putRawQueryParameter);
        // The SDK hashes text as UTF-8, and a head holds bytes.
        request.head()
                .headers()
                .forEach(header -> unsigned.appendHeader(
                        header.name(), new String(header.value().getBytes(ISO_8859_1), UTF_8)));
        V4Properties properties = V4Properties.builder()
                .credentials(identity(scope))
                .credentialScope(new CredentialScope(scope.region(), "s3", now))
                .signingClock(Clock.fixed(now, ZoneOffset.UTC))
                .doubleUrlEncode(false)
                .normalizePath(false)
                .build();
        SdkHttpRequest.Builder signed =
                V4RequestSigner.header(properties).sign(unsigned).getSignedRequest();
        for (String name : List.of("Host", "X-Amz-Date", "X-Amz-Security-Token", "Authorization")) {
            signed.firstMatchingHeader(name).ifPresent(value -> request.head().set(name, value));
        }
    }

    private static AwsCredentialsIdentity identity(Scope scope) {
        String secretKey = scope.secretKey().reveal();
        return scope.sessionToken().isPresent()
                ? AwsSessionCredentialsIdentity.create(
                        scope.accessKey(), secretKey, scope.sessionToken().get().reveal())
                : AwsCredentialsIdentity.create(scope.accessKey(), secretKey);
    }
}
