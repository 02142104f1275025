package io.agenticsandbox.internal.gateway.bridge.s3;

import io.agenticsandbox.internal.os.net.HttpHead;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** Each method says in the outgoing head how the body is framed and hashed, and gives that body. */
final class Payloads {
    private static final String HASH = "x-amz-content-sha256";
    private static final String DECODED_LENGTH = "x-amz-decoded-content-length";
    private static final String TRAILER = "x-amz-trailer";
    private static final String UNSIGNED = "UNSIGNED-PAYLOAD";

    private Payloads() {}

    static InputStream none(HttpHead outgoing) {
        outgoing.set(HASH, UNSIGNED);
        return InputStream.nullInputStream();
    }

    /** The client's checksums are of another document, so they go. */
    static InputStream rewritten(byte[] xml, HttpHead outgoing) {
        outgoing.headers()
                .removeIf(header -> header.name().toLowerCase(Locale.ROOT).matches("content-.*|.*checksum.*"));
        outgoing.set("Content-Type", "application/xml")
                .set("Content-Length", Integer.toString(xml.length))
                .set("Content-MD5", Base64.getEncoder().encodeToString(digest("MD5", xml)))
                .set(HASH, HexFormat.of().formatHex(digest("SHA-256", xml)));
        return new ByteArrayInputStream(xml);
    }

    static InputStream streamed(HttpHead request, InputStream body, HttpHead outgoing) throws Refusal {
        String hash = request.first(HASH).orElse("");
        if (hash.startsWith("STREAMING-")) {
            return awsChunked(request, body, outgoing);
        }
        if (request.first("Transfer-Encoding").isPresent()) {
            outgoing.set("Transfer-Encoding", "chunked");
        } else {
            outgoing.set("Content-Length", request.first("Content-Length").orElse("0"));
        }
        // The store verifies the client's hash, so the body need not be held here.
        outgoing.set(HASH, hash.matches("[0-9a-f]{64}") ? hash : UNSIGNED);
        return body;
    }

    private static InputStream awsChunked(HttpHead request, InputStream body, HttpHead outgoing) throws Refusal {
        String length = request.first(DECODED_LENGTH).orElse("");
        Optional<String> trailer = request.first(TRAILER).map(name -> name.toLowerCase(Locale.ROOT));
        if (!length.matches("\\d{1,18}")
                || !trailer.stream().allMatch(name -> name.matches("x-amz-checksum-[a-z0-9]+"))) {
            throw new Refusal("An aws-chunked S3 body needs " + DECODED_LENGTH + ", and only a checksum may trail it.");
        }
        List<String> encodings = new ArrayList<>();
        if (trailer.isPresent()) {
            encodings.add("aws-chunked");
            outgoing.set(HASH, "STREAMING-UNSIGNED-PAYLOAD-TRAILER")
                    .set(TRAILER, trailer.get())
                    .set(DECODED_LENGTH, length)
                    .set("Transfer-Encoding", "chunked");
        } else {
            outgoing.set(HASH, UNSIGNED).set("Content-Length", length);
        }
        request.all("Content-Encoding").stream()
                .flatMap(value -> Stream.of(value.split(",")))
                .map(String::strip)
                .filter(encoding -> !encoding.isEmpty() && !encoding.equalsIgnoreCase("aws-chunked"))
                .forEach(encodings::add);
        outgoing.remove("Content-Encoding");
        if (!encodings.isEmpty()) {
            outgoing.add("Content-Encoding", String.join(",", encodings));
        }
        return new AwsChunks(body, Long.parseLong(length), trailer);
    }

    private static byte[] digest(String algorithm, byte[] bytes) {
        try {
            return MessageDigest.getInstance(algorithm).digest(bytes);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
