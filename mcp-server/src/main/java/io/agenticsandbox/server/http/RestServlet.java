package io.agenticsandbox.server.http;

import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.server.rest.RestApi;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Passes a request and its caller to the REST API. */
final class RestServlet extends HttpServlet {
    private static final long serialVersionUID = 1;

    private final transient RestApi api;

    RestServlet(Services services) {
        this.api = new RestApi(services.sandboxes(), services.settings(), services.bodies());
    }

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException {
        api.serve(
                request,
                response,
                Sessions.optionsOf(request, SessionOptions.Ending.DELETE),
                Sessions.stillAllowed(request));
    }
}
