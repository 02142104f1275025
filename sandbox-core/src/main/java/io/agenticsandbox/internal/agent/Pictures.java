package io.agenticsandbox.internal.agent;

import io.agenticsandbox.Picture;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.List;
import java.util.Optional;

/** Checks on the host the format, size and dimensions of a picture that the guest has prepared. */
final class Pictures {
    private static final int MAX_COUNT = 10;
    private static final int MAX_BYTES = 2 << 20;
    private static final int MAX_SIDE = 2000;
    private static final long PNG = 0x89504e470d0a1a0aL;
    private static final short JPEG = (short) 0xffd8;

    private Pictures() {}

    static List<Picture> checked(List<String> encoded) {
        return encoded.stream()
                .limit(MAX_COUNT)
                .flatMap(one -> checked(one).stream())
                .toList();
    }

    static Optional<Picture> checked(String base64) {
        try {
            ByteBuffer bytes = ByteBuffer.wrap(Base64.getDecoder().decode(base64));
            if (bytes.limit() > MAX_BYTES) {
                return Optional.empty();
            }
            if (bytes.getLong(0) == PNG && fits(bytes.getInt(16)) && fits(bytes.getInt(20))) {
                return Optional.of(new Picture("image/png", base64));
            }
            return bytes.getShort(0) == JPEG && jpegFits(bytes)
                    ? Optional.of(new Picture("image/jpeg", base64))
                    : Optional.empty();
        } catch (IllegalArgumentException | IndexOutOfBoundsException broken) {
            return Optional.empty();
        }
    }

    /** The sides are in the first segment whose marker is C0, C1 or C2. */
    private static boolean jpegFits(ByteBuffer bytes) {
        int segment = 2;
        while (bytes.getChar(segment) < 0xffc0 || bytes.getChar(segment) > 0xffc2) {
            segment += 2 + bytes.getChar(segment + 2);
        }
        return fits(bytes.getChar(segment + 5)) && fits(bytes.getChar(segment + 7));
    }

    private static boolean fits(int side) {
        return side > 0 && side <= MAX_SIDE;
    }
}
