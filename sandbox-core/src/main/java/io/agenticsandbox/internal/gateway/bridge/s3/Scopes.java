package io.agenticsandbox.internal.gateway.bridge.s3;

import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.Integration;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Decides which integration, if any, a request falls under. */
final class Scopes {
    private final List<Scope> scopes;

    Scopes(List<Integration> integrations) {
        scopes = integrations.stream().map(Scope::of).toList();
        Scope.require(!scopes.isEmpty(), "a bucket");
        Scope.require(
                scopes.stream()
                                .map(scope -> scope.bucket() + "/" + scope.prefix())
                                .distinct()
                                .count()
                        == scopes.size(),
                "a bucket and prefix that no other has");
        for (Scope outer : scopes) {
            for (Scope inner : scopes) {
                // A store that folds case or slashes would offer a way around the inner one.
                Scope.require(
                        outer.readOnly() || !inner.readOnly() || !outer.holds(inner.bucket(), inner.prefix()),
                        "a read-only prefix to lie outside writable ones, and " + inner + " is in " + outer);
            }
        }
    }

    Scope first() {
        return scopes.getFirst();
    }

    Scope ofBucket(String bucket) throws Refusal {
        return scopes.stream()
                .filter(scope -> scope.bucket().equals(bucket))
                .findFirst()
                .orElseThrow(() -> outside(bucket, ""));
    }

    /** The longest prefix decides. */
    Scope ofKey(String bucket, String key, boolean writes) throws Refusal {
        if (!Scope.isPlain(key)) {
            throw new Refusal("The S3 key " + quote(key)
                    + " has a leading slash, a dot segment or a control character. Use a plain key under " + this
                    + ".");
        }
        Scope found = scopes.stream()
                .filter(scope -> scope.holds(bucket, key))
                .max(Comparator.comparingInt(scope -> scope.prefix().length()))
                .orElseThrow(() -> outside(bucket, key));
        if (writes && found.readOnly()) {
            throw new Refusal(
                    found
                            + " takes no writes. Keep the data in the sandbox, or ask the user for an s3 integration without readOnly.");
        }
        return found;
    }

    /** One request is signed with one integration's keys. */
    Scope ofDeletion(String bucket, List<String> keys) throws Refusal {
        Scope scope = ofKey(bucket, keys.getFirst(), true);
        for (String key : keys) {
            if (!ofKey(bucket, key, true).equals(scope)) {
                throw new Refusal(
                        "The keys to delete lie under several s3 integrations. Send one request for each prefix.");
            }
        }
        return scope;
    }

    /** The header's value, written anew. */
    String copySource(String header, Scope destination) throws Refusal {
        Target source = Target.parse(header);
        if (source.key().isEmpty()
                || !Set.of("versionId").containsAll(source.query().keySet())
                || !source.query().values().stream().allMatch(Scope::isPlain)) {
            throw new Refusal("The source of an S3 copy must be BUCKET/KEY, with at most a versionId.");
        }
        // The destination's store would look for the name among its own buckets.
        if (!ofKey(source.bucket(), source.key(), false).endpoint().equals(destination.endpoint())) {
            throw new Refusal("The source of the S3 copy is in another store. Download it and upload it.");
        }
        return source.encoded();
    }

    @Override
    public String toString() {
        return scopes.stream().map(Scope::toString).collect(Collectors.joining(" or "));
    }

    private Refusal outside(String bucket, String key) {
        return new Refusal(quote("s3://" + bucket + "/" + key)
                + " is not open to this sandbox. Use keys and listing prefixes under " + this
                + ", with the bucket in the URL's path, or ask the user for another s3 integration.");
    }
}
