package io.agenticsandbox.internal.gateway;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.agenticsandbox.Network;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SecretValue;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.HttpHead;
import io.agenticsandbox.internal.os.net.Scrubber;
import io.agenticsandbox.internal.policy.HostPattern;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.policy.Rights;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Gives sandboxes placeholders for secrets, and replaces the placeholders with the real values in requests. */
final class Secrets {
    private static final Pattern BASIC = Pattern.compile("(?i)(basic +)(\\S+)");

    /** A secret, and the hosts that may get it. */
    record Binding(String variable, SecretValue value, List<HostPattern> hosts, String placeholder) {}

    private final List<Binding> bindings = new ArrayList<>();
    private final Set<Destination> routed;
    private final SecretStore tenants;

    Secrets(List<Network.Secret> secrets, SecretStore tenants, Set<Destination> routed) {
        this.tenants = tenants;
        this.routed = routed;
        Map<String, String> placeholders = new HashMap<>();
        for (Network.Secret secret : secrets) {
            List<HostPattern> hosts = check(secret.variable(), secret.value(), List.of(secret.host()));
            String placeholder = placeholders.computeIfAbsent(secret.variable(), name -> newPlaceholder());
            bindings.add(new Binding(secret.variable(), secret.value(), hosts, placeholder));
        }
    }

    /** Refuses a secret that cannot be used, and returns its hosts. */
    static List<HostPattern> check(String variable, SecretValue value, List<String> hosts) {
        if (!value.reveal().matches("[\\x20-\\x7e]+") || !variable.matches("[A-Za-z_]\\w*")) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "The secret " + quote(variable) + " must be a variable whose value is one line of ASCII.");
        }
        List<HostPattern> patterns = HostPattern.parse(hosts);
        if (patterns.isEmpty() || patterns.stream().anyMatch(HostPattern::hasRule)) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "A secret needs hosts, without a method or a path. Put such a rule in the allowed hosts.");
        }
        return patterns;
    }

    static String newPlaceholder() {
        return "placeholder-" + Ids.randomHex(16);
    }

    /** The variables for a new machine, each with its placeholder. */
    Map<String, String> handOut(GatewayAccount account, @Nullable Owner owner) {
        Map<String, String> environment = new TreeMap<>();
        held(account.rights()).forEach(binding -> environment.put(binding.variable(), binding.placeholder()));
        List<SecretStore.Row> own = storedFor(owner, account.rights()).toList();
        own.forEach(row -> environment.put(row.name(), row.placeholder()));
        account.secretsOwner = own.isEmpty() ? null : owner;
        return environment;
    }

    /**
     * Returns the secrets for a destination. A tenant's secrets are read for each connection, so that a new value or a
     * deletion takes effect at once.
     */
    List<Binding> toward(Destination destination, GatewayAccount account) {
        Predicate<List<HostPattern>> fits = hosts -> hosts.stream().anyMatch(host -> host.matches(destination, routed));
        try {
            return Stream.concat(
                            held(account.rights()).filter(binding -> fits.test(binding.hosts())),
                            storedFor(account.secretsOwner, account.rights())
                                    .filter(row -> fits.test(row.patterns()))
                                    .map(row -> new Binding(
                                            row.name(), tenants.decrypt(row), row.patterns(), row.placeholder())))
                    .toList();
        } catch (SandboxException e) {
            account.tell(String.valueOf(e.getMessage()));
            throw e;
        }
    }

    private Stream<SecretStore.Row> storedFor(@Nullable Owner owner, Rights rights) {
        return owner == null || !tenants.mayHaveSecrets(owner)
                ? Stream.empty()
                : tenants.rowsOf(owner).stream().filter(row -> rights.holds(Rights.OWN_SECRET + row.name()));
    }

    /**
     * Replaces placeholders in the request's headers, and returns a scrubber that masks the values in the response.
     */
    static Scrubber swap(HttpHead request, List<Binding> bindings, Consumer<String> used) {
        List<String> values = new ArrayList<>();
        for (Binding binding : bindings) {
            String value = binding.value().reveal();
            values.add(value);
            request.headers().replaceAll(header -> {
                String swapped = header.value().replace(binding.placeholder(), value);
                Matcher basic = BASIC.matcher(swapped);
                String credentials = header.is("Authorization") && basic.matches() ? decoded(basic.group(2)) : "";
                if (credentials.contains(binding.placeholder())) {
                    String encoded = Base64.getEncoder()
                            .encodeToString(credentials
                                    .replace(binding.placeholder(), value)
                                    .getBytes(ISO_8859_1));
                    values.add(encoded);
                    swapped = basic.group(1) + encoded;
                }
                if (!swapped.equals(header.value())) {
                    used.accept(binding.variable());
                }
                return new HttpHead.Header(header.name(), swapped);
            });
        }
        if (!values.isEmpty()) {
            // Disables compression, because secrets cannot be masked in a compressed response.
            request.set("Accept-Encoding", "identity").remove("Sec-WebSocket-Extensions");
        }
        return new Scrubber(values);
    }

    private Stream<Binding> held(Rights rights) {
        return bindings.stream().filter(binding -> rights.holds(Rights.toUse(binding.variable())));
    }

    private static String decoded(String base64) {
        try {
            return new String(Base64.getDecoder().decode(base64), ISO_8859_1);
        } catch (IllegalArgumentException notBase64) {
            return "";
        }
    }
}
