package io.agenticsandbox.internal.gateway.bridge.s3;

import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.internal.os.net.HttpHead;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** Which of a client's headers reach the store. */
final class Headers {
    private static final Pattern PASSED = Pattern.compile(String.join(
            "|",
            "cache-control|expires|range|content-(disposition|encoding|language|md5|type)|if-(match|none-match|modified-since|unmodified-since|range)",
            // MinIO unpacks an archive with such metadata, to keys of the archive's choosing.
            "x-amz-meta-(?!snowball-|minio-).+",
            "x-amz-(checksum-[a-z0-9]+|sdk-checksum-algorithm|mp-object-size)",
            "x-amz-(metadata-directive|tagging-directive|storage-class|(source-)?expected-bucket-owner)",
            "x-amz-((optional-)?object-attributes|max-parts|part-number-marker)",
            "x-amz-copy-source-(range|if-(match|none-match|modified-since|unmodified-since))",
            "x-amz-server-side-encryption(-aws-kms-key-id|-context|-bucket-key-enabled)?",
            "x-amz-(copy-source-)?server-side-encryption-customer-(algorithm|key|key-md5)"));

    /** The bridge writes these itself, or they mean nothing to the store. */
    private static final Pattern DROPPED = Pattern.compile(
            "x-amz-(date|security-token|content-sha256|decoded-content-length|trailer|copy-source|user-agent|api-version|te)");

    private Headers() {}

    /** An unknown S3 header is refused, since dropping it would change the request's meaning unseen. */
    static List<HttpHead.Header> passed(HttpHead request) throws Refusal {
        List<HttpHead.Header> passed = new ArrayList<>();
        for (HttpHead.Header header : request.headers()) {
            String name = header.name().toLowerCase(Locale.ROOT);
            boolean saysTheDefault = name.equals("x-amz-acl") && header.value().equals("private");
            if (PASSED.matcher(name).matches()) {
                passed.add(header);
            } else if (name.startsWith("x-amz-") && !DROPPED.matcher(name).matches() && !saysTheDefault) {
                throw new Refusal("The S3 header " + quote(name) + " is not allowed. Send the request without it.");
            }
        }
        return passed;
    }
}
