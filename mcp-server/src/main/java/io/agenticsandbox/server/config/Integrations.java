package io.agenticsandbox.server.config;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Integration;
import io.agenticsandbox.schema.Suggestions;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** Matches a spec's integration to the operator's credentials. A spec can select credentials but not redirect them. */
final class Integrations {
    private static final Map<Integration.Type, List<String>> SCHEMES = Map.of(
            Integration.Type.GIT,
            List.of("https", "http", "ssh"),
            Integration.Type.S3,
            List.of("https", "http"),
            Integration.Type.NATS,
            List.of("nats", "tls"));

    private Integrations() {}

    static Integration read(Node wanted, Values values) {
        return bounded(select(wanted, checkedType(wanted), values), wanted)
                .withMount(wanted.get("mount").optionalText().orElse(""));
    }

    /** Returns the credentials that callers may select, each with the widest access that it allows. */
    static List<Integration> offers(Values values) {
        return values.section("credentials").stream()
                .filter(entry -> entry.get("offer").isPresent())
                .map(entry -> bounded(
                        credentials(entry, type(entry), values),
                        entry.get("offer").only("allowedRepos", "bucket", "prefix", "readOnly")))
                .toList();
    }

    /**
     * Returns the type. Rejects keys of another type and keys without a value, as each key is meant to restrict
     * access.
     */
    static Integration.Type checkedType(Node wanted) {
        Integration.Type type = type(wanted);
        switch (type) {
            case GIT -> wanted.only("type", "credentials", "endpoint", "allowedRepos", "readOnly");
            case S3 -> wanted.only("type", "credentials", "endpoint", "bucket", "prefix", "readOnly", "mount");
            case NATS -> wanted.only("type", "credentials", "endpoint");
        }
        wanted.members().stream()
                .filter(member -> !member.hasKey("allowedRepos"))
                .forEach(Node::notNull);
        return type;
    }

    private static Integration bounded(Integration integration, Node wanted) {
        return integration
                .withAllowedRepos(wanted.get("allowedRepos").texts())
                .withReadOnly(wanted.get("readOnly").notNull().flag())
                .withBucket(wanted.get("bucket").notNull().optionalText().orElse(""))
                .withPrefix(wanted.get("prefix").notNull().optionalText().orElse(""));
    }

    private static Integration select(Node wanted, Integration.Type type, Values values) {
        Optional<String> name = wanted.get("credentials").optionalText();
        Optional<URI> endpoint =
                wanted.get("endpoint").isPresent() ? Optional.of(endpoint(wanted, type)) : Optional.empty();
        List<Node> all = values.section("credentials");
        List<Node> fitting = all.stream()
                .filter(entry ->
                        type(entry) == type && name.map(entry.key()::equals).orElse(true))
                .filter(entry -> endpoint.map(place -> place.getAuthority()
                                .equalsIgnoreCase(endpoint(entry, type).getAuthority()))
                        .orElse(true))
                .toList();
        if (fitting.size() == 1) {
            return credentials(fitting.getFirst(), type, values);
        }
        if (fitting.isEmpty() && name.isEmpty() && endpoint.isPresent()) {
            return Integration.of(type, endpoint.get());
        }
        throw wanted.refusal("must select one of the config's credentials for " + type.label()
                + ", by their name and with their endpoint, and " + fitting.size() + " fit."
                + name.map(given -> Suggestions.didYouMean(
                                given,
                                all.stream()
                                        .map(Node::key)
                                        .filter(key -> !key.equals(given))
                                        .toList()))
                        .orElse(""));
    }

    private static Integration credentials(Node entry, Integration.Type type, Values values) {
        entry.only(
                "type", "endpoint", "user", "secretEnv", "sessionTokenEnv", "sshKey", "knownHosts", "region", "offer");
        Integration made = Integration.of(type, endpoint(entry, type)).withName(entry.key());
        made = entry.get("user").optionalText().map(made::withUser).orElse(made);
        made = entry.get("region").optionalText().map(made::withRegion).orElse(made);
        made = entry.get("secretEnv")
                .optionalText()
                .map(values::secret)
                .map(made::withSecret)
                .orElse(made);
        made = entry.get("sessionTokenEnv")
                .optionalText()
                .map(values::secret)
                .map(made::withSessionToken)
                .orElse(made);
        made = entry.get("sshKey").isPresent()
                ? made.withSshKey(entry.get("sshKey").path())
                : made;
        return entry.get("knownHosts").notNull().isPresent()
                ? made.withKnownHosts(entry.get("knownHosts").path())
                : made;
    }

    private static Integration.Type type(Node entry) {
        return Integration.Type.valueOf(
                entry.get("type").choice("git", "s3", "nats").toUpperCase(Locale.ROOT));
    }

    /** Returns the endpoint. A missing scheme defaults to the type's first scheme. */
    private static URI endpoint(Node entry, Integration.Type type) {
        Node node = entry.get("endpoint");
        List<String> schemes = requireNonNull(SCHEMES.get(type));
        try {
            URI endpoint =
                    new URI(node.text().contains("://") ? node.text() : schemes.getFirst() + "://" + node.text());
            if (endpoint.getHost() != null
                    && schemes.contains(endpoint.getScheme())
                    && !String.valueOf(endpoint.getUserInfo()).contains(":")) {
                return endpoint;
            }
        } catch (URISyntaxException malformed) {
            // Fall through to the error below.
        }
        throw node.refusal(
                "must be a URL without a password, whose scheme is one of " + String.join(", ", schemes) + ".");
    }
}
