package io.agenticsandbox;

import java.util.List;
import java.util.Map;

/**
 * The display output of one piece of code, for clients that render it themselves.
 *
 * @param number the cell's number in its interpreter, starting at 1
 */
public record Cell(long number, List<Display> displays) {
    /**
     * One value in all its formats, like Jupyter's MIME bundle. Treat it as untrusted: the code chose the content.
     *
     * @param data JSON values by media type. Pictures are in base64
     * @param isValue whether this is the value of the last expression
     */
    public record Display(Map<String, Object> data, boolean isValue) {}
}
