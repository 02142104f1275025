package io.agenticsandbox;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Which host files sandboxes may receive, and where sandbox files may be written on the host. By default, sandboxes
 * receive no host files, and their files go only to the output folder. Immutable.
 */
public final class FileAccess implements Cloneable {
    private @Nullable Path workspace;
    private long maxWorkspaceBytes = 2L << 30;
    private List<String> workspaceIncludes = List.of();
    private boolean allowApply;
    private List<String> applyDotPaths = List.of();
    private List<Path> readable = List.of();
    private Map<String, Path> mounts = Map.of();
    private @Nullable List<String> writableFolders;
    private @Nullable Path outputDir;

    private FileAccess() {}

    public static FileAccess defaults() {
        return new FileAccess();
    }
    /** Each new top-level sandbox starts with a copy of this folder. */
    public FileAccess withWorkspace(Path value) {
        return with(copy -> copy.workspace = value.toAbsolutePath().normalize());
    }

    public Optional<Path> workspace() {
        return Optional.ofNullable(workspace);
    }

    /** Patterns as in .gitignore, for files that belong to the workspace although git ignores them. */
    public FileAccess withWorkspaceIncludes(List<String> value) {
        return with(copy -> copy.workspaceIncludes = List.copyOf(value));
    }

    public List<String> workspaceIncludes() {
        return workspaceIncludes;
    }

    public FileAccess withMaxWorkspaceBytes(long value) {
        return with(copy -> copy.maxWorkspaceBytes = value);
    }

    public long maxWorkspaceBytes() {
        return maxWorkspaceBytes;
    }

    /** Allows a sandbox's changes to be written back to the workspace. */
    public FileAccess withAllowApply(boolean value) {
        return with(copy -> copy.allowApply = value);
    }

    public boolean allowApply() {
        return allowApply;
    }

    /** Files and folders with a leading dot that may be written back too, relative to the workspace. */
    public FileAccess withApplyDotPaths(List<String> value) {
        return with(copy -> copy.applyDotPaths = List.copyOf(value));
    }

    public List<String> applyDotPaths() {
        return applyDotPaths;
    }

    /** Makes every sandbox's /workspace read-only, except for these folders in it. */
    public FileAccess withWritableFolders(List<String> value) {
        return with(copy -> copy.writableFolders = List.copyOf(value));
    }

    public Optional<List<String>> writableFolders() {
        return Optional.ofNullable(writableFolders);
    }

    /** Folders from which files may be copied in. */
    public FileAccess withReadable(List<Path> value) {
        return with(copy -> copy.readable = List.copyOf(value));
    }

    public List<Path> readable() {
        return readable;
    }

    /** Host folders that every sandbox sees read-only, keyed by their path in the sandbox. */
    public FileAccess withMounts(Map<String, Path> value) {
        return with(copy -> copy.mounts = Map.copyOf(value));
    }

    public Map<String, Path> mounts() {
        return mounts;
    }

    /** The folder for saved files. Defaults to `outputs` in the state folder. */
    public FileAccess withOutputDir(Path value) {
        return with(copy -> copy.outputDir = value.toAbsolutePath().normalize());
    }

    public Optional<Path> outputDir() {
        return Optional.ofNullable(outputDir);
    }

    private FileAccess with(Consumer<FileAccess> change) {
        return Copies.changed(super::clone, change);
    }
}
