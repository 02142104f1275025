package io.agenticsandbox;

import java.util.List;

/**
 * An image in the cache.
 *
 * @param name the id of a built image, or the name and version of any other image
 * @param forms the cached formats: any of archive, docker, folder, disk and kernel
 * @param sizeBytes the size in the cache folder, excluding data stored in Docker or shared with the base image
 */
public record CachedImage(String name, List<String> forms, long sizeBytes) {}
