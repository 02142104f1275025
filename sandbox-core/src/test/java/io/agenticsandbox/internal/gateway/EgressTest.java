package io.agenticsandbox.internal.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.Network;
import io.agenticsandbox.SecretValue;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.Upstreams;
import io.agenticsandbox.schema.JsonObject;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The resolver and the dialer only record: nothing here sends a packet. */
class EgressTest {
    private static final String PUBLIC = "93.184.216.34";
    private static final String OK = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

    @TempDir
    Path state;

    private final List<String> dialled = new ArrayList<>();
    private final Deque<List<String>> answers = new ArrayDeque<>();
    private final Recorded upstream = new Recorded(OK);
    private Network network = Network.defaults().withAllowInternet(true);

    @ParameterizedTest
    @ValueSource(
            strings = {
                "127.0.0.1",
                "127.1",
                "2130706433",
                "0x7f.0.0.1",
                "0177.0.0.1",
                "127.0.0.1.",
                "0.0.0.0",
                "10.1.2.3",
                "172.31.0.1",
                "192.168.0.1",
                "100.100.100.200",
                "169.254.169.254",
                "168.63.129.16",
                "224.0.0.1",
                "255.255.255.255",
                "[::1]",
                "[::]",
                "[::ffff:127.0.0.1]",
                "[::ffff:a9fe:a9fe]",
                "[::127.0.0.1]",
                "[fd00:ec2::254]",
                "[fe80::1]",
                "[fe80::1%25lo]",
                "[64:ff9b::a00:1]",
                "[2002:7f00:1::]",
                "user@10.0.0.1",
                "１２７.0.0.1"
            })
    void noSpellingOfAPrivateAddressIsDialled(String host) throws Exception {
        assertThat(send("CONNECT " + host + ":8443 HTTP/1.1\r\n\r\n")).matches("(?s)HTTP/1.1 40[03] .*");
        assertThat(send("GET http://" + host + "/ HTTP/1.1\r\n\r\n")).matches("(?s)HTTP/1.1 40[03] .*");
        assertThat(dialled).isEmpty();
    }

    @Test
    void theAddressThatWasCheckedIsTheOneDialled() throws Exception {
        answers.addAll(List.of(List.of("10.0.0.1", PUBLIC), List.of("169.254.169.254")));
        assertThat(send("GET http://rebinding.test/ HTTP/1.1\r\n\r\n")).startsWith("HTTP/1.1 200");
        assertThat(send("GET http://rebinding.test/ HTTP/1.1\r\n\r\n"))
                .startsWith("HTTP/1.1 403")
                .contains("--route");
        assertThat(dialled).containsExactly(PUBLIC + ":80");
    }

    @ParameterizedTest
    @CsvSource({
        "*.example.test, a.b.example.test:443, true", "*.example.test, example.test:443, false",
                "*.example.test, badexample.test:443, false",
        "example.test, EXAMPLE.test.:443, true", "example.test, example.test:22, false",
                "example.test:22, example.test:443, false",
        "example.test:*, example.test:22, true", "@dev, files.pythonhosted.org:443, true",
                "@python, github.com:443, false"
    })
    void aPatternAllowsItsHostsAndPortsAlone(String pattern, String destination, boolean allowed) throws Exception {
        network = Network.defaults().withAllowedHosts(List.of(pattern));
        answers.add(List.of(PUBLIC));
        assertThat(send("CONNECT " + destination + " HTTP/1.1\r\n\r\n"))
                .startsWith(allowed ? "HTTP/1.1 200" : "HTTP/1.1 403");
        assertThat(answers).as("a refused name is not even looked up").hasSize(allowed ? 0 : 1);
    }

    @Test
    void aSecretIsNotSentInTheClearAndAnotherSiteIsNotAskedFor() throws Exception {
        network = network.withSecrets(List.of(Network.Secret.of("KEY", "api.test", SecretValue.of("real-value"))));
        answers.add(List.of(PUBLIC));
        send("GET http://api.test/ HTTP/1.1\r\nAuthorization: $KEY\r\n\r\n");
        assertThat(upstream.written()).contains("Authorization: placeholder-");
        assertThat(send("CONNECT other.test:80 HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\nHost: third.test\r\n\r\n"))
                .contains("HTTP/1.1 403");
    }

    @Test
    void theServersOwnProxyIsUsedUnlessExempt() throws Exception {
        network = network.withProxyVariables(Map.of(
                "https_proxy",
                "http://ada:p%40ss@192.0.2.1:3128",
                "http_proxy",
                "192.0.2.2:8080",
                "no_proxy",
                ".near.test"));
        answers.addAll(List.of(List.of(PUBLIC), List.of(PUBLIC), List.of(PUBLIC), List.of("10.0.0.1")));
        send("CONNECT far.test:443 HTTP/1.1\r\n\r\n");
        send("GET http://far.test/a HTTP/1.1\r\nProxy-Authorization: own\r\n\r\n");
        send("CONNECT a.near.test:443 HTTP/1.1\r\n\r\n");
        assertThat(send("CONNECT inside.test:443 HTTP/1.1\r\n\r\n")).startsWith("HTTP/1.1 403");
        assertThat(dialled).containsExactly("192.0.2.1:3128", "192.0.2.2:8080", PUBLIC + ":443");
        assertThat(upstream.written())
                .contains("CONNECT far.test:443 ", "Basic YWRhOnBAc3M=", "GET http://far.test:80/a ")
                .doesNotContain("own");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "nonsense\r\n\r\n",
                "GET /relative HTTP/1.1\r\n\r\n",
                "GET http://a.test:0/ HTTP/1.1\r\n\r\n",
                "GET http://a.test/ HTTP/1.1\r\nHost: a.test\r\nHost: b.test\r\n\r\n",
                "GET http://a.test/ HTTP/1.1\r\nA: b\rHost: b.test\r\n\r\n",
                "GET http://a.test/ HTTP/1.1\r\nA: b\r\n Host: b.test\r\n\r\n",
                "POST http://a.test/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
                "POST http://a.test/ HTTP/1.1\r\nContent-Length: -1\r\n\r\n"
            })
    void whatCouldBeReadInTwoWaysIsRefused(String request) throws Exception {
        assertThat(send(request)).startsWith("HTTP/1.1 400");
        assertThat(dialled).isEmpty();
    }

    private String send(String request) throws Exception {
        Settings server = Settings.defaults().withStateDir(state).withNetwork(network);
        Gateway gateway = new Gateway(
                server,
                new SecretStore(new Database(state), server),
                (settings, trust) -> new Upstreams(settings, trust, this::resolve, address -> {
                    dialled.add(address.getAddress().getHostAddress() + ":" + address.getPort());
                    return upstream;
                }));
        GatewayAccount account = gateway.account("sb_1", "sb_1", gateway.rights(), null, decision -> {});
        Recorded client = new Recorded(
                request.replace("$KEY", gateway.secrets().handOut(account, null).getOrDefault("KEY", "")));
        gateway.serve(new JsonObject(), client, account);
        return client.written();
    }

    private List<InetAddress> resolve(String host) throws IOException {
        List<InetAddress> addresses = new ArrayList<>();
        for (String literal : new Destination(host, 1).isAddress() ? List.of(host) : answers.remove()) {
            addresses.addAll(List.of(InetAddress.getAllByName(literal)));
        }
        return addresses;
    }

    private record Recorded(InputStream input, ByteArrayOutputStream output) implements Duplex {
        Recorded(String input) {
            this(new ByteArrayInputStream(input.getBytes(UTF_8)), new ByteArrayOutputStream());
        }

        String written() {
            return output.toString(UTF_8);
        }

        @Override
        public void endOutput() {}

        @Override
        public void close() {}
    }
}
