package io.agenticsandbox.internal.gateway.bridge.nats;

/** A message's header block, which may be empty, and its payload. The arrays are shared, and nobody changes them. */
final class Content {
    private final byte[] headers;
    private final byte[] payload;

    Content(byte[] headers, byte[] payload) {
        this.headers = headers;
        this.payload = payload;
    }

    byte[] headers() {
        return headers;
    }

    byte[] payload() {
        return payload;
    }

    boolean hasHeaders() {
        return headers.length > 0;
    }

    Content withoutHeaders() {
        return new Content(new byte[0], payload);
    }
}
