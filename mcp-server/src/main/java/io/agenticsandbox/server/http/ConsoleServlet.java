package io.agenticsandbox.server.http;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.server.rest.RestErrors;
import io.agenticsandbox.server.web.Responses;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The console's static files. They contain no data, so they need no token. The page prompts for the token. */
final class ConsoleServlet extends HttpServlet {
    private static final long serialVersionUID = 1;
    private static final Pattern FILE = Pattern.compile("/console/([a-z0-9-]+\\.(js|css|svg))");
    private static final Map<String, String> TYPES = Map.of(
            "html",
            "text/html; charset=utf-8",
            "js",
            "text/javascript; charset=utf-8",
            "css",
            "text/css; charset=utf-8",
            "svg",
            "image/svg+xml");
    private static final String XTERM = "/META-INF/resources/webjars/xterm/4.9.0/";
    private static final Map<String, String> LIBRARIES =
            Map.of("xterm.js", XTERM + "lib/xterm.js", "xterm.css", XTERM + "css/xterm.css");
    // With Trusted Types, code that accidentally uses a sandbox's text as markup throws instead of rendering it.
    private static final String POLICY = "default-src 'none'; script-src 'self'; style-src 'self';"
            + " img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none';"
            + " frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types default";

    static boolean serves(String path) {
        return path.equals("/") || FILE.matcher(path).matches();
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        Matcher file = FILE.matcher(request.getRequestURI());
        String name = file.matches() ? file.group(1) : "index.html";
        String resource = LIBRARIES.getOrDefault(name, "console/" + name);
        try (InputStream content =
                serves(request.getRequestURI()) ? ConsoleServlet.class.getResourceAsStream(resource) : null) {
            if (content == null) {
                Responses.json(response, 404, RestErrors.body(NOT_FOUND, "The console has no such file."));
                return;
            }
            response.setContentType(TYPES.get(name.substring(name.lastIndexOf('.') + 1)));
            response.setHeader("Content-Security-Policy", POLICY);
            response.setHeader("Cross-Origin-Opener-Policy", "same-origin");
            response.setHeader("X-Content-Type-Options", "nosniff");
            response.setHeader("Referrer-Policy", "no-referrer");
            response.setHeader("Cache-Control", "no-cache");
            content.transferTo(response.getOutputStream());
        }
    }
}
