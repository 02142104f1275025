package io.agenticsandbox.internal.runtime.firecracker;

import io.agenticsandbox.schema.JsonObject;

/** The requests of Firecracker's API that the server makes. Paths of files are relative to the monitor's folder. */
sealed interface ApiRequest {
    String path();

    JsonObject body();

    default String method() {
        return "PUT";
    }

    record MachineConfig(int vcpu, long memoryMib) implements ApiRequest {
        @Override
        public String path() {
            return "/machine-config";
        }

        @Override
        public JsonObject body() {
            return new JsonObject().put("vcpu_count", vcpu).put("mem_size_mib", memoryMib);
        }
    }

    record BootSource(String kernel, String initramfs, String arguments) implements ApiRequest {
        @Override
        public String path() {
            return "/boot-source";
        }

        @Override
        public JsonObject body() {
            return new JsonObject()
                    .put("kernel_image_path", kernel)
                    .put("initrd_path", initramfs)
                    .put("boot_args", arguments);
        }
    }

    /** Adds a drive. No drive is marked as the root device, because the initramfs mounts them. */
    record Drive(String id, String file, boolean readOnly, long bytesASecond, long operationsASecond)
            implements ApiRequest {
        @Override
        public String path() {
            return "/drives/" + id;
        }

        @Override
        public JsonObject body() {
            return new JsonObject()
                    .put("drive_id", id)
                    .put("path_on_host", file)
                    .put("is_root_device", false)
                    // By default a guest's sync would stop at the host's cache.
                    .put("cache_type", readOnly ? "Unsafe" : "Writeback")
                    .put("is_read_only", readOnly)
                    .put(
                            "rate_limiter",
                            new JsonObject()
                                    .put("bandwidth", perSecond(bytesASecond))
                                    .put("ops", perSecond(operationsASecond)));
        }

        private static JsonObject perSecond(long tokens) {
            return new JsonObject().put("size", tokens).put("refill_time", 1000);
        }
    }

    record Vsock(String socket) implements ApiRequest {
        @Override
        public String path() {
            return "/vsock";
        }

        @Override
        public JsonObject body() {
            return new JsonObject().put("guest_cid", 3).put("uds_path", socket);
        }
    }

    /** Never inflated. It is there to tell the host which pages the guest has freed. */
    record Balloon() implements ApiRequest {
        @Override
        public String path() {
            return "/balloon";
        }

        @Override
        public JsonObject body() {
            return new JsonObject()
                    .put("amount_mib", 0)
                    .put("deflate_on_oom", true)
                    .put("free_page_reporting", true);
        }
    }

    record InstanceStart() implements ApiRequest {
        @Override
        public String path() {
            return "/actions";
        }

        @Override
        public JsonObject body() {
            return new JsonObject().put("action_type", "InstanceStart");
        }
    }

    record SetPaused(boolean paused) implements ApiRequest {
        @Override
        public String method() {
            return "PATCH";
        }

        @Override
        public String path() {
            return "/vm";
        }

        @Override
        public JsonObject body() {
            return new JsonObject().put("state", paused ? "Paused" : "Resumed");
        }
    }

    record CreateSnapshot(String state, String memory) implements ApiRequest {
        @Override
        public String path() {
            return "/snapshot/create";
        }

        @Override
        public JsonObject body() {
            return new JsonObject()
                    .put("snapshot_type", "Full")
                    .put("snapshot_path", state)
                    .put("mem_file_path", memory);
        }
    }

    /** The memory is mapped privately, so clones share the pages that they have not written. */
    record LoadSnapshot(String state, String memory) implements ApiRequest {
        @Override
        public String path() {
            return "/snapshot/load";
        }

        @Override
        public JsonObject body() {
            return new JsonObject()
                    .put("snapshot_path", state)
                    .put(
                            "mem_backend",
                            new JsonObject().put("backend_type", "File").put("backend_path", memory))
                    .put("resume_vm", true);
        }
    }
}
