package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.Checkpoint;
import io.agenticsandbox.Integration;
import io.agenticsandbox.Lease;
import io.agenticsandbox.Network;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.internal.os.JsonRecords;
import io.agenticsandbox.internal.policy.StoredTenant;
import java.util.Map;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.policy.IntegrationChoices;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.storage.state.SavedState;
import io.agenticsandbox.internal.storage.workspace.Checkout;
import io.agenticsandbox.schema.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A durable sandbox as the database holds it. These names are part of the stored format. */
final class RecordDocument {
    private RecordDocument() {}

    static JsonObject of(SandboxRecord record, RuntimeKind runtime) {
        Grant grant = record.grant;
        MachineConfig config = record.config;
        return new JsonObject()
                .put("id", record.id)
                .put("created_at", record.birth.time().toString())
                .put("tenant", JsonRecords.MAPPER.convertValue(StoredTenant.of(grant.tenant()), Map.class))
                .put("namespace", record.owner.namespace())
                .put("name", record.name)
                .put("parent", record.parent == null ? null : record.parent.id)
                .put("made_inside", record.birth.madeInside())
                .put(
                        "request",
                        record.birth
                                .request()
                                .map(request -> new JsonObject()
                                        .put("key", request.key().orElse(null))
                                        .put("digest", request.digest()))
                                .orElse(null))
                .put("labels", record.labels)
                .put("preserve", record.preserve)
                .put("ingress", record.ingressPorts)
                .put("timeout_ms", millis(record.timeout))
                .put("idle_timeout_ms", millis(record.idleTimeout))
                .put("runtime", runtime.name())
                .put("image", config.image())
                .put("vcpu", config.vcpu())
                .put("memory", config.memoryBytes())
                .put("disk", config.diskBytes())
                .put("gpu", config.gpu())
                .put(
                        "volumes",
                        config.volumes().stream().map(RecordDocument::asJson).toList())
                .put("env", grant.env())
                .put("rights", grant.rights().levels())
                .put("narrowed", grant.isNarrowed())
                .put(
                        "integrations",
                        Optional.ofNullable(grant.integrations())
                                .map(own -> own.stream()
                                        .map(IntegrationChoices::asJson)
                                        .toList())
                                .orElse(null))
                .put("storage", record.instance.diskName().orElse(null))
                .put("state", record.state.name())
                .put("state_since", record.stateSince.toString())
                .put(
                        "machine_start",
                        Optional.ofNullable(record.machineStart)
                                .map(Instant::toString)
                                .orElse(null))
                .put("error", record.error)
                .put(
                        "suspension",
                        Optional.ofNullable(record.instance.suspension)
                                .map(RecordDocument::asJson)
                                .orElse(null))
                .put("checkpoints", record.states.asJson())
                .put(
                        "checkout",
                        Optional.ofNullable(record.checkout)
                                .map(Checkout::asJson)
                                .orElse(null))
                .put(
                        "lease",
                        record.activeLease()
                                .map(lease -> new JsonObject()
                                        .put("token", lease.token())
                                        .put("expires_at", lease.expiresAt().toString()))
                                .orElse(null));
    }

    /** The names of all that it has stored. */
    static List<String> storage(JsonObject document) {
        return Stream.concat(
                        Stream.of(document, document.object("suspension").object("snapshot")),
                        document.objects("checkpoints").stream())
                .flatMap(part -> part.string("storage").stream())
                .toList();
    }

    static SandboxRecord read(JsonObject document, @Nullable SandboxRecord parent, SandboxService service) {
        Grant grant = grant(document, service);
        Optional<SandboxRecord.Request> request = document.object("request")
                .string("digest")
                .map(digest ->
                        new SandboxRecord.Request(document.object("request").string("key"), digest));
        SandboxOptions options = SandboxOptions.defaults()
                .withLabels(document.stringMap("labels"))
                .withPreserve(document.flag("preserve"))
                .withIngressPorts(document.strings("ingress").stream()
                        .map(Integer::valueOf)
                        .toList());
        options = document.string("name").map(options::withName).orElse(options);
        options = document.integer("timeout_ms")
                .map(Duration::ofMillis)
                .map(options::withTimeout)
                .orElse(options);
        Owner owner = new Owner(grant.tenant().name(), document.text("namespace"));
        SandboxRecord record = new SandboxRecord(
                service,
                new SandboxRecord.Birth(
                        document.text("id"),
                        Instant.parse(document.text("created_at")),
                        owner,
                        parent,
                        document.flag("made_inside"),
                        request),
                grant,
                options);
        document.string("storage").ifPresent(record.instance::inherit);
        Function<JsonObject, SavedState> saved =
                stored -> SavedState.of(stored, service.provider, record.config, service.project);
        document.objects("checkpoints")
                .forEach(stored -> record.states.inherit(
                        new Checkpoint(stored.text("name"), Instant.parse(stored.text("created_at"))),
                        saved.apply(stored)));
        record.checkout = Checkout.of(document.object("checkout"), service.project);
        record.lease = document.object("lease")
                .string("token")
                .map(token ->
                        new Lease(token, Instant.parse(document.object("lease").text("expires_at"))))
                .orElse(null);
        JsonObject asleep = document.object("suspension");
        if (document.has("suspension")) {
            record.instance.suspension = new Instance.Suspension(
                    Optional.of(asleep.object("snapshot"))
                            .filter(stored -> stored.has("storage"))
                            .map(saved),
                    asleep.flag("variables"),
                    asleep.strings("losses"));
        }
        record.error = document.string("error").orElse(null);
        record.machineStart =
                document.string("machine_start").map(Instant::parse).orElse(null);
        record.state = document.has("suspension")
                ? SandboxInfo.State.SUSPENDED
                : document.has("error") ? SandboxInfo.State.FAILED : SandboxInfo.State.STOPPED;
        if (document.text("state").equals(record.state.name())) {
            record.stateSince = Instant.parse(document.text("state_since"));
            record.idleSince -=
                    Duration.between(record.stateSince, Instant.now()).toNanos();
        }
        return record;
    }

    /** Its rights hang below those that its token would get today, so what the operator has withdrawn is gone. */
    private static Grant grant(JsonObject document, SandboxService service) {
        Tenant tenant = JsonRecords.readStored(document.object("tenant").toString(), StoredTenant.class).toTenant();
        MachineConfig usual = MachineConfig.defaultOf(service.settings);
        List<Attachment> volumes = document.objects("volumes").stream()
                .map(volume -> new Attachment(
                        volume.text("name"),
                        volume.text("storage"),
                        tenant.name(),
                        volume.text("path"),
                        volume.integer("size").orElseThrow(),
                        volume.flag("read_only")))
                .toList();
        // A volume may hold a link where a mount inside it would go.
        boolean fitsMounts = service.settings.files().mounts().keySet().stream()
                .noneMatch(target ->
                        volumes.stream().anyMatch(volume -> (target + "/").startsWith(volume.path() + "/")));
        MachineConfig config = usual.on(RuntimeKind.valueOf(document.text("runtime")))
                .withImage(document.text("image"))
                .withSize(
                        document.integer("vcpu").orElseThrow().intValue(),
                        document.integer("memory").orElseThrow(),
                        document.integer("disk").orElseThrow())
                .withGpu(usual.gpu() && document.flag("gpu"))
                .withMounts(usual.hasMounts() && tenant.isOperator() && fitsMounts)
                .withVolumes(volumes);
        Network network = service.settings.network();
        List<Integration> available = Stream.concat(network.integrations().stream(), network.offers().stream())
                .toList();
        List<Integration> integrations = document.has("integrations")
                ? document.objects("integrations").stream()
                        .flatMap(stored -> IntegrationChoices.selectAgain(stored, available).stream())
                        .toList()
                : null;
        return new Grant(
                tenant,
                config,
                Grant.of(tenant, service.offer).rights().below(document.objects("rights")),
                document.stringMap("env"),
                document.integer("idle_timeout_ms").map(Duration::ofMillis).orElse(null),
                integrations,
                Grant.Scope.BOUNDED,
                document.flag("narrowed"));
    }

    private static JsonObject asJson(Attachment volume) {
        return new JsonObject()
                .put("name", volume.name())
                .put("storage", volume.storage())
                .put("path", volume.path())
                .put("size", volume.sizeBytes())
                .put("read_only", volume.readOnly());
    }

    private static JsonObject asJson(Instance.Suspension asleep) {
        return new JsonObject()
                .put("snapshot", asleep.snapshot().map(SavedState::asJson).orElse(null))
                .put("variables", asleep.hasVariables())
                .put("losses", asleep.losses());
    }

    private static @Nullable Long millis(@Nullable Duration time) {
        return time == null ? null : time.toMillis();
    }
}
