package io.agenticsandbox.server.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import java.util.List;
import java.util.stream.Collectors;

/** A tool's result. */
public record Reply(JsonObject result) {
    public boolean isError() {
        return result.flag("isError");
    }

    public String text() {
        return blocks("text").stream().map(block -> block.text("text")).collect(Collectors.joining("\n"));
    }

    public List<JsonObject> blocks(String type) {
        return result.objects("content").stream()
                .filter(block -> block.text("type").equals(type))
                .toList();
    }

    /** The structured content of a call that must have succeeded. */
    public JsonObject fields() {
        assertThat(isError()).as(text()).isFalse();
        return result.object("structuredContent");
    }

    public String error() {
        assertThat(isError()).as(text()).isTrue();
        return text();
    }
}
