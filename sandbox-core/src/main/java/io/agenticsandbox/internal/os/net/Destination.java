package io.agenticsandbox.internal.os.net;

import static io.agenticsandbox.schema.InvalidValueException.quote;

import java.net.InetAddress;
import java.net.ProtocolException;
import java.net.UnknownHostException;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A host and a port. The host has one spelling only: lower case, with no final dot, and an address in full. */
public record Destination(String host, int port) {
    private static final Pattern AUTHORITY = Pattern.compile("(\\[[^\\]]*]|[^:\\[\\]]*)(?::(\\d{1,5}))?");
    private static final Pattern NAME =
            Pattern.compile("([a-z0-9_][a-z0-9_-]{0,62}\\.){0,20}[a-z0-9_][a-z0-9_-]{0,62}");
    private static final Pattern DOTTED_QUAD =
            Pattern.compile("((25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)(\\.(?!$)|$)){4}");
    private static final int MAX_NAME_LENGTH = 253;

    /** Reads HOST or HOST:PORT. */
    public static Destination parse(String authority, int defaultPort) throws ProtocolException {
        Matcher parts = AUTHORITY.matcher(authority);
        if (!parts.matches()) {
            throw new ProtocolException(quote(authority) + " is no host and port");
        }
        return of(parts.group(1), parts.group(2) == null ? defaultPort : Integer.parseInt(parts.group(2)));
    }

    public static Destination of(String host, int port) throws ProtocolException {
        if (port < 1 || port > 65_535) {
            throw new ProtocolException(quote(host) + " needs a port from 1 to 65535");
        }
        return new Destination(canonical(host), port);
    }

    public static String canonical(String host) throws ProtocolException {
        String name = host.toLowerCase(Locale.ROOT).replaceFirst("\\.$", "").replaceFirst("^\\[(.*:.*)]$", "$1");
        if (name.matches("[0-9a-f:.]{2,45}") && name.contains(":")) {
            try {
                // In brackets it is only parsed, never looked up.
                return InetAddress.getByName("[" + name + "]").getHostAddress();
            } catch (UnknownHostException e) {
                throw new ProtocolException(quote(host) + " is no address");
            }
        }
        // 2130706433, 0x7f.1 and 0177.0.0.1 are addresses to some resolvers, and names to none.
        boolean isNumeric = name.matches("(.*\\.)?(\\d+|0x[0-9a-f]*)");
        if (!host.chars().allMatch(letter -> letter < 128)
                || name.length() > MAX_NAME_LENGTH
                || !(isNumeric ? DOTTED_QUAD : NAME).matcher(name).matches()) {
            throw new ProtocolException(quote(host) + " is no host name or plain address");
        }
        return name;
    }

    public boolean isAddress() {
        return host.contains(":") || DOTTED_QUAD.matcher(host).matches();
    }

    /** As in a URL, with the port. */
    @Override
    public String toString() {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
