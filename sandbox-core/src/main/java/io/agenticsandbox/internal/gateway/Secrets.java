package io.agenticsandbox.internal.gateway;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.agenticsandbox.Network;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.HttpHead;
import io.agenticsandbox.internal.os.net.Scrubber;
import io.agenticsandbox.internal.policy.HostPattern;
import io.agenticsandbox.internal.policy.Rights;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The placeholders that sandboxes see, and their exchange for the real values. */
final class Secrets {
    private static final Pattern BASIC = Pattern.compile("(?i)(basic +)(\\S+)");

    /** A secret towards one host. */
    record Binding(Network.Secret secret, List<HostPattern> hosts, String placeholder) {}

    private final List<Binding> bindings = new ArrayList<>();
    private final Set<Destination> routed;

    Secrets(List<Network.Secret> secrets, Set<Destination> routed) {
        this.routed = routed;
        Map<String, String> placeholders = new HashMap<>();
        for (Network.Secret secret : secrets) {
            if (!secret.value().reveal().matches("[\\x20-\\x7e]+")
                    || !secret.variable().matches("[A-Za-z_]\\w*")) {
                throw new SandboxException(
                        INVALID_ARGUMENT,
                        "The secret " + quote(secret.variable())
                                + " must be a variable whose value is one line of ASCII.");
            }
            String placeholder =
                    placeholders.computeIfAbsent(secret.variable(), name -> "placeholder-" + Ids.randomHex(16));
            bindings.add(new Binding(secret, HostPattern.parse(List.of(secret.host())), placeholder));
        }
    }

    Map<String, String> environment(Rights rights) {
        Map<String, String> environment = new TreeMap<>();
        held(rights).forEach(binding -> environment.put(binding.secret().variable(), binding.placeholder()));
        return environment;
    }

    List<Binding> toward(Destination destination, Rights rights) {
        return held(rights)
                .filter(binding -> binding.hosts().stream().anyMatch(host -> host.matches(destination, routed)))
                .toList();
    }

    /** Changes the request's headers, and gives what masks the values in its answer. */
    static Scrubber swap(HttpHead request, List<Binding> bindings, Consumer<String> used) {
        List<String> values = new ArrayList<>();
        for (Binding binding : bindings) {
            String value = binding.secret().value().reveal();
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
                    used.accept(binding.secret().variable());
                }
                return new HttpHead.Header(header.name(), swapped);
            });
        }
        if (!values.isEmpty()) {
            // Nothing can be masked in a compressed answer.
            request.set("Accept-Encoding", "identity").remove("Sec-WebSocket-Extensions");
        }
        return new Scrubber(values);
    }

    private Stream<Binding> held(Rights rights) {
        return bindings.stream().filter(binding -> rights.holds(Rights.toUse(binding.secret())));
    }

    private static String decoded(String base64) {
        try {
            return new String(Base64.getDecoder().decode(base64), ISO_8859_1);
        } catch (IllegalArgumentException notBase64) {
            return "";
        }
    }
}
