package io.agenticsandbox;

import java.util.List;
import java.util.Map;

/**
 * What a piece of code has shown, for a program that renders it itself.
 *
 * @param number counts an interpreter's cells from 1
 */
public record Cell(long number, List<Display> displays) {
    /**
     * One value in all its forms, as Jupyter's MIME bundle. The code chose the content, so treat it as untrusted.
     *
     * @param data JSON values by media type. Pictures are in base64
     * @param isValue it is the value of the last expression
     */
    public record Display(Map<String, Object> data, boolean isValue) {}
}
