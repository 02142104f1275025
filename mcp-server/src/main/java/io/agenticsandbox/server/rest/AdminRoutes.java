package io.agenticsandbox.server.rest;

import io.agenticsandbox.Administration;
import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.Statistics;
import io.agenticsandbox.server.web.Responses;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The operator's view of all tenants. It leaves out labels, errors and port URLs, which may hold a tenant's data or give access. */
final class AdminRoutes {
    private static final double GIB_HOUR = 3600.0 * (1L << 30);
    private static final String USAGE_HEADER = "hour,tenant,cpu_seconds,memory_gib_hours,disk_gib_hours,egress_bytes\n";

    record Row(
            String id,
            String tenant,
            @Nullable String namespace,
            @Nullable String name,
            @Nullable String parent,
            String state,
            String runtime,
            String createdAt,
            int vcpu,
            long memoryBytes,
            long diskBytes,
            SandboxRoutes.@Nullable UsageBody usage) {
        static Row of(Statistics.Entry entry) {
            SandboxBody sandbox = SandboxBody.of(entry.info());
            return new Row(
                    sandbox.id(),
                    entry.tenant(),
                    sandbox.namespace(),
                    sandbox.name(),
                    sandbox.parent(),
                    sandbox.state(),
                    sandbox.runtime(),
                    sandbox.createdAt(),
                    sandbox.vcpu(),
                    sandbox.memoryBytes(),
                    sandbox.diskBytes(),
                    entry.usage().map(SandboxRoutes.UsageBody::of).orElse(null));
        }
    }

    record Rows(List<Row> sandboxes) {}

    private AdminRoutes() {}

    static void addTo(Handlers routes, Sandboxes sandboxes) {
        Function<RestCall, Sandboxes> checked = call -> {
            call.requireOperator("This route");
            return sandboxes;
        };
        routes.gives(
                "adminListSandboxes",
                call -> new Rows(checked.apply(call).statistics().sandboxes().stream()
                        .map(Row::of)
                        .toList()));
        routes.does(
                "adminStop",
                call -> checked.apply(call).administration().stop(call.path().text("id")));
        routes.does(
                "adminDelete",
                call -> checked.apply(call).administration().delete(call.path().text("id")));
        routes.does("adminUsage", call -> {
            String rows = checked.apply(call).administration().usage(call.since()).stream()
                    .map(AdminRoutes::asCsv)
                    .collect(Collectors.joining());
            Responses.stream(call.response(), "text/csv; charset=utf-8", USAGE_HEADER + rows);
        });
    }

    /** A tenant's name has no character that CSV would have to quote. */
    private static String asCsv(Administration.HourlyUsage usage) {
        return String.format(
                        Locale.ROOT,
                        "%s,%s,%.3f,%.6f,%.6f,%d",
                        usage.hour(),
                        usage.tenant(),
                        usage.cpuSeconds(),
                        usage.memoryByteSeconds() / GIB_HOUR,
                        usage.diskByteSeconds() / GIB_HOUR,
                        usage.egressBytes())
                + "\n";
    }
}
