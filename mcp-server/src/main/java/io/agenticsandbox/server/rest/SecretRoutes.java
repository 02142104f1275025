package io.agenticsandbox.server.rest;

import io.agenticsandbox.SecretValue;
import io.agenticsandbox.TenantSecrets;
import java.util.List;

/** A tenant's own secrets. No route returns a value. */
final class SecretRoutes {
    record PutRequest(String value, List<String> hosts) {}

    record Secret(String name, List<String> hosts, String updatedAt) {
        static Secret of(TenantSecrets.Info info) {
            return new Secret(info.name(), info.hosts(), info.updatedAt().toString());
        }
    }

    record SecretList(List<Secret> secrets) {}

    private SecretRoutes() {}

    static void addTo(Handlers routes) {
        routes.gives("putSecret", call -> {
            PutRequest wanted = call.bind(PutRequest.class);
            return Secret.of(call.session()
                    .secrets()
                    .put(call.path().text("name"), SecretValue.of(wanted.value()), wanted.hosts()));
        });
        routes.gives(
                "listSecrets",
                call -> new SecretList(
                        call.session().secrets().list().stream().map(Secret::of).toList()));
        routes.does(
                "deleteSecret",
                call -> call.session().secrets().delete(call.path().text("name")));
    }
}
