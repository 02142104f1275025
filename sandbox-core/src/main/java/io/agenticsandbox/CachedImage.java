package io.agenticsandbox;

import java.util.List;

/**
 * An image in the cache.
 *
 * @param name a built image's id, or another's name and version
 * @param forms some of archive, docker, folder, disk and kernel
 * @param sizeBytes in the cache folder, without what Docker holds or what it shares with its base
 */
public record CachedImage(String name, List<String> forms, long sizeBytes) {}
