package io.agenticsandbox.internal.gateway.bridge.s3;

import io.agenticsandbox.internal.os.net.HttpHead;
import java.io.IOException;
import java.io.InputStream;
import java.util.stream.Stream;

/** A request that has passed every rule, as the store is to get it but for the signature. */
record PermittedRequest(Operation operation, Target target, Scope scope, HttpHead head, InputStream body) {
    private static final String COPY_SOURCE = "x-amz-copy-source";

    /** Reads the body only if it holds keys. */
    static PermittedRequest check(HttpHead request, InputStream body, Scopes scopes) throws IOException, Refusal {
        Target target = Target.parse(request.target());
        Operation operation = Operation.of(request.method(), target)
                .orElseThrow(
                        () -> new Refusal(
                                "This S3 operation or one of its parameters is not allowed. You may list, read, write, copy and delete objects under "
                                        + scopes
                                        + ". Ask the user for anything else, such as ACLs, tags, bucket settings or deleting versions."));
        if (!Stream.of("uploadId", "versionId")
                .allMatch(id -> Scope.isPlain(target.query().getOrDefault(id, "")))) {
            throw new Refusal("The S3 request has a malformed uploadId or versionId. Use the one that the store gave.");
        }
        HttpHead head = HttpHead.request(request.method(), target.encoded());
        head.headers().addAll(Headers.passed(request));
        if (operation.reach() == Operation.Reach.KEYS_IN_BODY) {
            Deletion deletion = Deletion.read(body);
            return new PermittedRequest(
                    operation,
                    target,
                    scopes.ofDeletion(target.bucket(), deletion.keys()),
                    head,
                    Payloads.rewritten(deletion.toXml(), head));
        }
        Scope scope = operation.reach() == Operation.Reach.BUCKET
                ? scopes.ofBucket(target.bucket())
                : scopes.ofKey(target.bucket(), target.subject(), operation.writes());
        for (String source : request.all(COPY_SOURCE)) {
            head.set(COPY_SOURCE, scopes.copySource(source, scope));
        }
        return new PermittedRequest(
                operation,
                target,
                scope,
                head,
                operation.hasBody() ? Payloads.streamed(request, body, head) : Payloads.none(head));
    }
}
