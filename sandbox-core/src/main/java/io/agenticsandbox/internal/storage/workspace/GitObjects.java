package io.agenticsandbox.internal.storage.workspace;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.agenticsandbox.internal.os.Folders;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HexFormat;

/**
 * Looks up content in a repository's object folder. See gitformat-pack(5). JGit's reader is not used because it writes
 * probe files into the folder, and knows no SHA-256.
 */
record GitObjects(Path folder, int hashBytes) {
    private static final int HEADER_BYTES = 8;
    private static final int FAN_OUT_BYTES = 256 * 4;

    boolean hasContentOf(Path file) throws IOException {
        byte[] id = blobId(file);
        String hex = HexFormat.of().formatHex(id);
        if (Files.exists(folder.resolve(hex.substring(0, 2)).resolve(hex.substring(2)))) {
            return true;
        }
        for (Path index : Folders.list(folder.resolve("pack"))) {
            if (index.toString().endsWith(".idx") && lists(index, id)) {
                return true;
            }
        }
        return false;
    }

    private byte[] blobId(Path file) throws IOException {
        try (InputStream content = Files.newInputStream(file, NOFOLLOW_LINKS)) {
            MessageDigest digest = MessageDigest.getInstance(hashBytes == 20 ? "SHA-1" : "SHA-256");
            digest.update(("blob " + Files.size(file) + "\0").getBytes(US_ASCII));
            content.transferTo(new DigestOutputStream(OutputStream.nullOutputStream(), digest));
            return digest.digest();
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError(e);
        }
    }

    /** A binary search of a version 2 pack index. The last number of its fan-out table counts the sorted ids. */
    private boolean lists(Path index, byte[] id) throws IOException {
        try (RandomAccessFile file = new RandomAccessFile(index.toFile(), "r")) {
            file.seek(HEADER_BYTES + FAN_OUT_BYTES - 4);
            byte[] found = new byte[hashBytes];
            for (long low = 0, high = file.readInt(); low < high; ) {
                long middle = (low + high) / 2;
                file.seek(HEADER_BYTES + FAN_OUT_BYTES + middle * hashBytes);
                file.readFully(found);
                int order = Arrays.compareUnsigned(found, id);
                if (order == 0) {
                    return true;
                } else if (order < 0) {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            return false;
        }
    }
}
