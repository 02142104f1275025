package io.agenticsandbox.server.http;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.RemovalCause;
import com.github.benmanes.caffeine.cache.Scheduler;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Saved files, each at an unguessable link that a browser can open without the token. A file goes with its link. */
final class DownloadServlet extends HttpServlet {
    static final String PATH = "/downloads/";

    private static final long serialVersionUID = 1;
    private static final Duration LIFETIME = Duration.ofHours(1);

    private final transient Cache<String, Path> files = Caffeine.newBuilder()
            .expireAfterWrite(LIFETIME)
            .scheduler(Scheduler.systemScheduler())
            .removalListener((@Nullable String key, @Nullable Path file, RemovalCause cause) ->
                    requireNonNull(file).toFile().delete())
            .build();

    /** Links by the address at which this request reached the server. */
    Optional<Function<Path, URI>> linksFor(HttpServletRequest request) {
        String scheme = "https".equals(request.getHeader("X-Forwarded-Proto")) ? "https" : request.getScheme();
        String origin = scheme + "://" + request.getHeader("Host");
        return Optional.of(file -> {
            String key = Sessions.newId();
            files.put(key, file);
            return URI.create(origin + PATH + key);
        });
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        Path file = files.getIfPresent(
                requireNonNullElse(request.getPathInfo(), "/").substring(1));
        if (file == null || !Files.exists(file)) {
            Replies.refuse(response, 404, NOT_FOUND, "The link has expired. Save the file again.");
            return;
        }
        // A sandbox's HTML must never run on this origin.
        response.setContentType("application/octet-stream");
        response.setHeader(
                "Content-Disposition",
                "attachment; filename*=UTF-8''"
                        + URLEncoder.encode(String.valueOf(file.getFileName()), UTF_8)
                                .replace("+", "%20"));
        response.setHeader("Content-Security-Policy", "sandbox");
        response.setHeader("X-Content-Type-Options", "nosniff");
        response.setContentLengthLong(Files.size(file));
        Files.copy(file, response.getOutputStream());
    }
}
