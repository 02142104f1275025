package io.agenticsandbox.server.rest;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.json.JsonMapper;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.UncheckedIOException;

/** Binds REST bodies to records: keys are in snake_case and in the record's order, and a null is left out. */
final class RestJson {
    private static final ObjectMapper MAPPER = JsonMapper.builder()
            .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
            .defaultPropertyInclusion(
                    JsonInclude.Value.construct(JsonInclude.Include.NON_NULL, JsonInclude.Include.ALWAYS))
            .disable(JsonWriteFeature.COMBINE_UNICODE_SURROGATES_IN_UTF8)
            .build();

    private RestJson() {}

    /** Takes a record, or the JsonObject of a tool's result or of a schema. */
    static byte[] bytes(Object body) {
        try {
            return body instanceof JsonObject ? Json.bytes(body) : MAPPER.writeValueAsBytes(body);
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The arguments have passed their schema, so a key that the record lacks is a bug, and throws. */
    static <T extends Record> T bind(JsonObject arguments, Class<T> type) {
        return MAPPER.convertValue(arguments.asMap(), type);
    }
}
