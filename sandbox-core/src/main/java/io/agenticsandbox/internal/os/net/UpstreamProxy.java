package io.agenticsandbox.internal.os.net;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.SecretValue;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.URL;
import java.net.URLDecoder;
import java.util.Base64;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The HTTP proxy through which the server itself reaches the internet. */
public record UpstreamProxy(Destination address, Optional<SecretValue> authorization) {
    private static final Pattern URL = Pattern.compile("(?i)(?:http://)?(?:(.*)@)?([^/@]+)/?");

    /** By the conventions of http_proxy, https_proxy and no_proxy. */
    static Optional<UpstreamProxy> toward(Destination destination, boolean plainHttp, Map<String, String> variables)
            throws ProtocolException {
        String url = variables.getOrDefault(plainHttp ? "http_proxy" : "https_proxy", "");
        boolean exempt = Stream.of(variables
                        .getOrDefault("no_proxy", "")
                        .toLowerCase(Locale.ROOT)
                        .split("[,\\s]+"))
                .map(entry -> entry.replaceFirst("^\\*?\\.", ""))
                .anyMatch(entry -> entry.equals("*")
                        || ("." + destination.host()).endsWith("." + entry)
                        || ("." + destination).endsWith("." + entry));
        if (url.isEmpty() || exempt) {
            return Optional.empty();
        }
        Matcher parts = URL.matcher(url);
        if (!parts.matches()) {
            throw new ProtocolException("the server's proxy variable must be http://HOST:PORT");
        }
        Optional<SecretValue> authorization = Optional.ofNullable(parts.group(1))
                .map(user -> URLDecoder.decode(user.replace("+", "%2B"), UTF_8).getBytes(UTF_8))
                .map(user -> SecretValue.of("Basic " + Base64.getEncoder().encodeToString(user)));
        return Optional.of(new UpstreamProxy(Destination.parse(parts.group(2), 80), authorization));
    }

    /** Rewrites a plain HTTP request for the proxy, because many proxies do not allow CONNECT to port 80. */
    void readdress(HttpHead request, Destination destination) {
        request.retarget("http://" + destination + request.target());
        authorization.ifPresent(value -> request.set("Proxy-Authorization", value.reveal()));
    }

    void tunnel(Duplex proxy, Destination destination) throws IOException {
        HttpHead request = HttpHead.request("CONNECT", destination.toString()).add("Host", destination.toString());
        authorization.ifPresent(value -> request.add("Proxy-Authorization", value.reveal()));
        request.write(proxy.output());
        int status = HttpHead.readResponse(proxy.input()).status();
        if (status != 200) {
            throw new IOException("the server's proxy answered " + status);
        }
    }
}
