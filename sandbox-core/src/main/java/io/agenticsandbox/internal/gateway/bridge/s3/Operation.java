package io.agenticsandbox.internal.gateway.bridge.s3;

import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** All that a sandbox may ask for. A parameter that is not listed could select another operation, so none passes. */
enum Operation {
    HEAD_BUCKET("HEAD", Reach.BUCKET, "", ""),
    GET_BUCKET_LOCATION("GET", Reach.BUCKET, "location", ""),
    /** The bridge answers it, for clients that make sure of the bucket before they upload. */
    CREATE_BUCKET("PUT", Reach.BUCKET, "", ""),
    LIST_OBJECTS(
            "GET",
            Reach.LISTING,
            "",
            "prefix|delimiter|encoding-type|max-keys|marker|list-type|continuation-token|start-after|fetch-owner"),
    LIST_OBJECT_VERSIONS(
            "GET", Reach.LISTING, "versions", "prefix|delimiter|encoding-type|max-keys|key-marker|version-id-marker"),
    LIST_MULTIPART_UPLOADS(
            "GET", Reach.LISTING, "uploads", "prefix|delimiter|encoding-type|max-uploads|key-marker|upload-id-marker"),
    DELETE_OBJECTS("POST", Reach.KEYS_IN_BODY, "delete", ""),
    HEAD_OBJECT("HEAD", Reach.OBJECT, "", Operation.READING),
    GET_OBJECT("GET", Reach.OBJECT, "", Operation.READING),
    GET_OBJECT_ATTRIBUTES("GET", Reach.OBJECT, "attributes", "versionId"),
    GET_OBJECT_TAGGING("GET", Reach.OBJECT, "tagging", "versionId"),
    PUT_OBJECT("PUT", Reach.OBJECT, "", Operation.CHECKSUMS),
    DELETE_OBJECT("DELETE", Reach.OBJECT, "", ""),
    CREATE_MULTIPART_UPLOAD("POST", Reach.OBJECT, "uploads", ""),
    UPLOAD_PART("PUT", Reach.OBJECT, "uploadId", "partNumber|" + Operation.CHECKSUMS),
    LIST_PARTS("GET", Reach.OBJECT, "uploadId", "max-parts|part-number-marker|encoding-type"),
    COMPLETE_MULTIPART_UPLOAD("POST", Reach.OBJECT, "uploadId", ""),
    ABORT_MULTIPART_UPLOAD("DELETE", Reach.OBJECT, "uploadId", "");

    /** Headers that SDKs add unasked, and move to the query of a presigned URL. */
    private static final String CHECKSUMS = "(?i:x-amz-(checksum-[a-z0-9]+|sdk-checksum-algorithm))";

    private static final String READING =
            "versionId|partNumber|response-(cache-control|expires|content-(disposition|encoding|language|type))|"
                    + CHECKSUMS;

    /** What must lie under the prefix. */
    enum Reach {
        BUCKET,
        LISTING,
        KEYS_IN_BODY,
        OBJECT
    }

    private final String method;
    private final Reach reach;
    private final String selector;
    private final Pattern parameters;

    Operation(String method, Reach reach, String selector, String otherParameters) {
        this.method = method;
        this.reach = reach;
        this.selector = selector;
        this.parameters = Pattern.compile(selector + "|" + otherParameters);
    }

    static Optional<Operation> of(String method, Target target) {
        return Stream.of(values())
                .filter(operation -> operation.matches(method, target))
                .findFirst();
    }

    Reach reach() {
        return reach;
    }

    boolean writes() {
        return !method.equals("GET") && !method.equals("HEAD");
    }

    boolean hasBody() {
        return method.equals("PUT") || method.equals("POST");
    }

    private boolean matches(String asked, Target target) {
        return method.equals(asked)
                && (reach == Reach.OBJECT) != target.key().isEmpty()
                && (selector.isEmpty() || target.query().containsKey(selector))
                && target.query().keySet().stream()
                        .allMatch(name ->
                                !name.isEmpty() && parameters.matcher(name).matches());
    }
}
