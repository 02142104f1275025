package io.agenticsandbox.server.mcp;

import static java.util.Objects.requireNonNullElse;

/** The server's name and version. */
public final class Product {
    public static final String NAME = "agentic-sandbox";

    private Product() {}

    public static String version() {
        return requireNonNullElse(Product.class.getPackage().getImplementationVersion(), "unpackaged");
    }
}
