package io.agenticsandbox.internal.gateway.bridge.s3;

import static io.agenticsandbox.schema.InvalidValueException.quote;

import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** What a request names, decoded. The store only gets it encoded anew, so it reads what was checked. */
record Target(String bucket, String key, Map<String, String> query) {
    /** The client's own signature, as in a presigned URL, and the SDKs' label for the operation. */
    private static final Pattern DROPPED = Pattern.compile(
            "X-Amz-(Algorithm|Credential|Date|Expires|SignedHeaders|Signature|Security-Token|Content-Sha256)|AWSAccessKeyId|Expires|Signature|x-id");

    /** Takes /bucket/key?query. A copy's source may lack the first slash. */
    static Target parse(String text) throws Refusal {
        String[] pathAndQuery = text.split("\\?", 2);
        String[] bucketAndKey =
                Escapes.decodeUrl(pathAndQuery[0]).replaceFirst("^/", "").split("/", 2);
        Map<String, String> query = new TreeMap<>();
        for (String pair : second(pathAndQuery).replace('+', ' ').split("&", -1)) {
            String[] nameAndValue = pair.split("=", 2);
            String name = Escapes.decodeUrl(nameAndValue[0]);
            if (!pair.isEmpty()
                    && !DROPPED.matcher(name).matches()
                    && query.put(name, Escapes.decodeUrl(second(nameAndValue))) != null) {
                throw new Refusal("The S3 request has the parameter " + quote(name) + " twice. Send it once.");
            }
        }
        return new Target(bucketAndKey[0], second(bucketAndKey), query);
    }

    String encodedPath() {
        return "/" + Escapes.urlPath(key.isEmpty() ? bucket : bucket + "/" + key);
    }

    String encoded() {
        return encodedPath()
                + (query.isEmpty() ? "" : "?")
                + query.entrySet().stream()
                        .map(pair -> Escapes.url(pair.getKey()) + "=" + Escapes.url(pair.getValue()))
                        .collect(Collectors.joining("&"));
    }

    /** The key, or the prefix of a listing. */
    String subject() {
        return key.isEmpty() ? query.getOrDefault("prefix", "") : key;
    }

    private static String second(String[] parts) {
        return parts.length > 1 ? parts[1] : "";
    }
}
