package io.agenticsandbox.server.http;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** Serves each saved file at an unguessable link that needs no token, and deletes it when the link expires. */
final class DownloadServlet extends HttpServlet {
    static final String PATH = "/downloads/";

    private static final long serialVersionUID = 1;
    private static final Duration SWEEP_INTERVAL = Duration.ofMinutes(1);

    private final transient DownloadLinks links;
    private final transient ScheduledExecutorService sweeper =
            Executors.newSingleThreadScheduledExecutor(Thread.ofVirtual().factory());

    DownloadServlet(Path stateDir) {
        links = new DownloadLinks(stateDir.resolve("downloads"), InstantSource.system());
    }

    @Override
    public void init() {
        Future<?> unused =
                sweeper.scheduleWithFixedDelay(links::removeExpired, 0, SWEEP_INTERVAL.toSeconds(), TimeUnit.SECONDS);
    }

    @Override
    public void destroy() {
        sweeper.shutdown();
    }

    /** Returns a function that creates links, using the address at which this request reached the server. */
    Optional<Function<Path, URI>> linksFor(HttpServletRequest request) {
        String scheme = "https".equals(request.getHeader("X-Forwarded-Proto")) ? "https" : request.getScheme();
        String origin = scheme + "://" + request.getHeader("Host");
        return Optional.of(file -> URI.create(origin + PATH + links.add(file)));
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        Path file = links.find(requireNonNullElse(request.getPathInfo(), "/").substring(1))
                .orElse(null);
        if (file == null) {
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
