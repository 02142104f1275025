package io.agenticsandbox.internal.runtime.kubernetes;

import io.fabric8.kubernetes.api.model.PersistentVolumeClaimBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The PersistentVolumeClaims of volumes and of preserved sandboxes, by the names that those are stored under. */
record Claims(Cluster cluster) {
    static String nameOf(String storage) {
        return "sandbox-" + storage;
    }

    void createIfMissing(String storage, long bytes, Map<String, String> labels, Optional<String> storageClass)
            throws IOException, InterruptedException {
        // Asked first, because a full quota would refuse even one that exists.
        if (!exists(storage)) {
            cluster.create(new PersistentVolumeClaimBuilder()
                    .withNewMetadata()
                    .withName(nameOf(storage))
                    .withLabels(labels)
                    .endMetadata()
                    .withNewSpec()
                    .withAccessModes("ReadWriteOnce")
                    .withStorageClassName(storageClass.orElse(null))
                    .withNewResources()
                    .addToRequests("storage", new Quantity(Long.toString(bytes)))
                    .endResources()
                    .endSpec()
                    .build());
        }
    }

    boolean exists(String storage) throws IOException, InterruptedException {
        return cluster.call(
                api -> api.persistentVolumeClaims().withName(nameOf(storage)).get() != null);
    }

    /** The disks that this server made. A volume bears no server's label. */
    List<String> disksOf(String server) throws IOException, InterruptedException {
        return cluster
                .call(api -> api.persistentVolumeClaims()
                        .withLabel(Labels.SERVER, server)
                        .list())
                .getItems()
                .stream()
                .map(claim -> Labels.read(claim, Labels.DISK))
                .toList();
    }

    /** The cluster keeps it until no Pod uses it. */
    void remove(String storage) throws IOException, InterruptedException {
        cluster.call(
                api -> api.persistentVolumeClaims().withName(nameOf(storage)).delete());
    }
}
