package io.agenticsandbox.internal.os.net;

import java.math.BigInteger;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** Tells the addresses of the public internet from all others. See IANA's special-purpose address registries. */
public final class Addresses {
    private static final List<Range> SPECIAL = ranges(
            "0.0.0.0/8",
            "10.0.0.0/8",
            "100.64.0.0/10",
            "127.0.0.0/8",
            "169.254.0.0/16",
            "172.16.0.0/12",
            "192.0.0.0/24",
            "192.0.2.0/24",
            "192.88.99.0/24",
            "192.168.0.0/16",
            "198.18.0.0/15",
            "198.51.100.0/24",
            "203.0.113.0/24",
            "224.0.0.0/3",
            // Azure's host agent, which has a public address.
            "168.63.129.16/32",
            "2001::/23",
            "2001:db8::/32",
            "2002::/16",
            "3fff::/20");
    private static final Range GLOBAL_IPV6 = ranges("2000::/3").getFirst();
    private static final Range NAT64 = ranges("64:ff9b::/96").getFirst();

    private record Range(BigInteger start, int bytes, int bits) {
        boolean holds(byte[] address) {
            int rest = 8 * bytes - bits;
            return address.length == bytes
                    && new BigInteger(1, address).shiftRight(rest).equals(start.shiftRight(rest));
        }
    }

    private Addresses() {}

    /** This machine's own addresses are not public either, wherever they lie. */
    public static boolean isPublic(InetAddress address) throws SocketException {
        return isPublic(address.getAddress()) && NetworkInterface.getByInetAddress(address) == null;
    }

    private static boolean isPublic(byte[] address) {
        if (NAT64.holds(address)) {
            return isPublic(Arrays.copyOfRange(address, 12, 16));
        }
        return (address.length == 4 || GLOBAL_IPV6.holds(address))
                && SPECIAL.stream().noneMatch(range -> range.holds(address));
    }

    private static List<Range> ranges(String... blocks) {
        return Stream.of(blocks)
                .map(block -> {
                    try {
                        byte[] start = InetAddress.getAllByName(block.substring(0, block.indexOf('/')))[0].getAddress();
                        return new Range(
                                new BigInteger(1, start),
                                start.length,
                                Integer.parseInt(block.substring(block.indexOf('/') + 1)));
                    } catch (UnknownHostException e) {
                        throw new AssertionError(e);
                    }
                })
                .toList();
    }
}
