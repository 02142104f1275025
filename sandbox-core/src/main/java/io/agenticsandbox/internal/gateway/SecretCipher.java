package io.agenticsandbox.internal.gateway;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SecretValue;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.SyncedFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.InvalidKeyException;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Optional;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Encrypts secrets with AES-GCM. The key is the SHA-256 of a file, which is created for the first secret if it is
 * missing.
 */
record SecretCipher(Path keyFile) {
    private static final int NONCE_BYTES = 12;
    private static final int TAG_BITS = 128;
    private static final int MIN_KEY_LENGTH = 32;

    /** The context is authenticated, so a ciphertext that is moved to another row or host no longer decrypts. */
    String encrypt(SecretValue value, String context) {
        try {
            if (!Files.exists(keyFile)) {
                createKey();
            }
            String nonce = Ids.randomHex(NONCE_BYTES);
            return nonce
                    + HexFormat.of()
                            .formatHex(cipher(Cipher.ENCRYPT_MODE, nonce, context)
                                    .doFinal(value.reveal().getBytes(UTF_8)));
        } catch (IOException | GeneralSecurityException e) {
            throw new SandboxException(
                    INTERNAL,
                    "The server cannot use the key file of its secrets ("
                            + e.getClass().getSimpleName() + "). It must be readable, and have " + MIN_KEY_LENGTH
                            + " characters or more.",
                    e);
        }
    }

    Optional<SecretValue> decrypt(String ciphertext, String context) {
        try {
            Cipher cipher = cipher(Cipher.DECRYPT_MODE, ciphertext.substring(0, 2 * NONCE_BYTES), context);
            return Optional.of(SecretValue.of(
                    new String(cipher.doFinal(HexFormat.of().parseHex(ciphertext.substring(2 * NONCE_BYTES))), UTF_8)));
        } catch (IOException | GeneralSecurityException wrongKey) {
            return Optional.empty();
        }
    }

    private Cipher cipher(int mode, String nonce, String context) throws IOException, GeneralSecurityException {
        String key = Files.readString(keyFile, ISO_8859_1).strip();
        if (key.length() < MIN_KEY_LENGTH) {
            throw new InvalidKeyException();
        }
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(
                mode,
                new SecretKeySpec(MessageDigest.getInstance("SHA-256").digest(key.getBytes(ISO_8859_1)), "AES"),
                new GCMParameterSpec(TAG_BITS, HexFormat.of().parseHex(nonce)));
        cipher.updateAAD(context.getBytes(UTF_8));
        return cipher;
    }

    /**
     * Creates the key file from a temporary file, which has mode 0600. The caller is in a transaction, so no other
     * server creates the key concurrently.
     */
    private void createKey() throws IOException {
        Path folder = requireNonNull(keyFile.getParent());
        Path fresh = Files.writeString(Files.createTempFile(folder, "key", ""), Ids.randomHex(MIN_KEY_LENGTH) + "\n");
        SyncedFiles.sync(fresh);
        Files.move(fresh, keyFile);
        SyncedFiles.sync(folder);
    }
}
