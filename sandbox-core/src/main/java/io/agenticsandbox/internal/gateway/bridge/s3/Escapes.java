package io.agenticsandbox.internal.gateway.bridge.s3;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;

/** The encodings that S3 puts keys in. */
final class Escapes {
    private Escapes() {}

    /** Takes text from a head, in ISO 8859-1. A plus sign stays one. */
    static String decodeUrl(String text) throws Refusal {
        try {
            return utf8(URLDecoder.decode(text.replace("+", "%2B"), ISO_8859_1).getBytes(ISO_8859_1));
        } catch (IllegalArgumentException e) {
            throw new Refusal("The S3 request has a malformed escape. Write a percent sign as %25.");
        }
    }

    static String utf8(byte[] bytes) throws Refusal {
        try {
            return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
        } catch (CharacterCodingException e) {
            throw new Refusal("The S3 request is not in UTF-8. Encode keys in UTF-8.");
        }
    }

    /** The one form that Signature Version 4 knows. */
    static String url(String text) {
        return URLEncoder.encode(text, UTF_8)
                .replace("+", "%20")
                .replace("*", "%2A")
                .replace("%7E", "~");
    }

    static String urlPath(String text) {
        return url(text).replace("%2F", "/");
    }

    static String xml(String text) {
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
    }
}
