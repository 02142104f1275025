package io.agenticsandbox.internal.runtime.kubernetes;

/**
 * The images of a Pod, by the names that the nodes pull them by.
 *
 * @param sidecar the sandbox's own image, or the base image if that one may lack Python
 * @param hasTools the sidecar's image holds {@link GuestLayout#TOOLS}
 */
record PodImages(String sandbox, String sidecar, boolean hasTools) {
    boolean isForeign() {
        return !sandbox.equals(sidecar);
    }
}
