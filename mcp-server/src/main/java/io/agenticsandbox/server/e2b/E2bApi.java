package io.agenticsandbox.server.e2b;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Target;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.server.web.BodyBudget;
import io.agenticsandbox.server.web.Recheck;
import io.agenticsandbox.server.web.RequestBody;
import io.agenticsandbox.server.web.Responses;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Authenticates the caller, selects the E2B API for the request, and writes errors in that API's format. */
public final class E2bApi {
    private static final Pattern CONTROL_PATHS =
            Pattern.compile("(/v\\d)?/(sandboxes|snapshots|templates|volumes|secrets)(/.*)?");
    private static final Pattern RPC_PATHS = Pattern.compile("/(process\\.Process|filesystem\\.Filesystem)/(\\w*)");
    private static final Pattern INTERPRETER_PATHS = Pattern.compile("/execute|/contexts(/.*)?");
    private static final Pattern ENVD_PATHS = Pattern.compile("/health|/files(/.*)?|/envs");

    private final Sandboxes sandboxes;
    private final Settings settings;
    private final BodyBudget bodies;
    private final Function<String, Optional<Tenant>> apiKeys;
    private final AccessTokens tokens;

    /**
     * Sets up the adapter.
     *
     * @param secret signs the sandboxes' tokens, and must outlast the server
     * @param operatorToken changing it invalidates the sandbox tokens issued to the operator
     */
    public E2bApi(
            Sandboxes sandboxes,
            Settings settings,
            BodyBudget bodies,
            Function<String, Optional<Tenant>> apiKeys,
            String secret,
            String operatorToken) {
        this.sandboxes = sandboxes;
        this.settings = settings;
        this.bodies = bodies;
        this.apiKeys = apiKeys;
        this.tokens = new AccessTokens(sandboxes, secret, operatorToken);
    }

    public static boolean serves(String path) {
        return Stream.of(CONTROL_PATHS, RPC_PATHS, INTERPRETER_PATHS, ENVD_PATHS)
                .anyMatch(paths -> paths.matcher(path).matches());
    }

    public void serve(HttpServletRequest request, HttpServletResponse response) throws IOException {
        String path = request.getRequestURI();
        try (RequestBody body = bodies.newBody()) {
            E2bCall call = new E2bCall(request, response, body);
            if (CONTROL_PATHS.matcher(path).matches()) {
                serveControlPlane(call);
            } else {
                serveSandbox(call, path);
            }
        } catch (InterruptedException e) {
            refuse(response, path, new E2bException(503, "The server is shutting down. Connect again."));
        } catch (RuntimeException | OutOfMemoryError e) {
            refuse(response, path, E2bException.of(e));
        }
    }

    private void serveControlPlane(E2bCall call) throws IOException, InterruptedException {
        Tenant tenant = apiKeys.apply(call.header("X-API-Key").orElse(""))
                .orElseThrow(() -> new E2bException(
                        401, "E2B_API_KEY must be a token of this server. `agentic-sandbox config e2b` prints one."));
        try (Session session = sessionOf(tenant)) {
            new ControlPlane(call, session, tenant, tokens, settings).serve();
        }
    }

    private void serveSandbox(E2bCall call, String path) throws IOException, InterruptedException {
        boolean isInterpreter = INTERPRETER_PATHS.matcher(path).matches();
        AccessTokens.Issued shown = call.header("E2b-Sandbox-Id").isEmpty() && path.equals("/files")
                ? FileTransfer.signerOf(call, tokens)
                : new AccessTokens.Issued(
                        call.header("E2b-Sandbox-Id").orElse(""),
                        call.header("X-Access-Token").orElse(""));
        Supplier<Optional<Tenant>> verify = () -> tokens.verify(AccessTokens.Kind.ENVD, shown.sandbox(), shown.token())
                .or(() -> call.header("E2B-Traffic-Access-Token")
                        .filter(any -> isInterpreter)
                        .flatMap(token -> tokens.verify(AccessTokens.Kind.TRAFFIC, shown.sandbox(), token)));
        Tenant tenant = verify.get()
                .orElseThrow(() -> new E2bException(
                        401, "The sandbox's access token is missing, wrong or revoked. Connect to the sandbox again."));
        try (Session session = sessionOf(tenant);
                Sandbox sandbox = acquireRunning(session, shown.sandbox())) {
            tokens.allowSignedLinks(sandbox.id(), tenant);
            BooleanSupplier stillAllowed = new Recheck(() -> verify.get().isPresent());
            Matcher rpc = RPC_PATHS.matcher(path);
            if (rpc.matches()) {
                RpcCall method = new RpcCall(call, rpc.group(2), stillAllowed);
                if (rpc.group(1).startsWith("process")) {
                    new ProcessService(method, sandbox).serve();
                } else {
                    new FilesystemService(method, sandbox).serve();
                }
            } else if (isInterpreter) {
                new Interpreter(call, sandbox, settings.maxTimeout(), stillAllowed).serve();
            } else if (path.equals("/files")) {
                new FileTransfer(call, sandbox).serve();
            } else if (path.equals("/health")) {
                call.answerEmpty();
            } else {
                throw E2bException.unsupported("This route");
            }
        }
    }

    private Session sessionOf(Tenant tenant) {
        SessionOptions options = SessionOptions.defaults().withTenant(tenant);
        sandboxes.countRequest(options);
        return sandboxes.session(options);
    }

    /** Acquires a running sandbox. Only connect wakes a paused sandbox, unless it was created with auto-resume. */
    private static Sandbox acquireRunning(Session session, String id) throws InterruptedException {
        try {
            SandboxInfo info = session.controls(id).info();
            if (info.state() == SandboxInfo.State.RUNNING || SandboxJson.resumesByItself(info)) {
                return session.acquire(Target.existing(id));
            }
        } catch (SandboxException e) {
            if (e.code() != NOT_FOUND) {
                throw e;
            }
        }
        throw E2bException.notRunning();
    }

    /**
     * Writes an error. If a stream has started, drops it instead: the SDKs then check whether the sandbox is running.
     */
    private static void refuse(HttpServletResponse response, String path, E2bException refusal) throws IOException {
        if (response.isCommitted()) {
            response.sendError(-1);
            return;
        }
        response.reset();
        // Otherwise the SDKs would retry, even a create request.
        response.setHeader("Should-Retry", "false");
        Responses.json(
                response, refusal.status, RPC_PATHS.matcher(path).matches() ? refusal.asRpcError() : refusal.asJson());
    }
}
