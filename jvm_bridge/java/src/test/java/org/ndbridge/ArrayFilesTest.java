package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ArrayFilesTest extends Checks {
  @TempDir Path folder;

  @Test
  void namesKeepTheirOrder() throws IOException {
    Map<String, NDArray> arrays = new LinkedHashMap<>();
    List.of("z", "a/b", "m.npy").forEach(name -> arrays.put(name, NDArray.scalar(name.length())));
    ArrayFiles.save(folder.resolve("a.npz"), arrays);
    assertEquals(arrays.toString(), ArrayFiles.loadAll(folder.resolve("a.npz")).toString());
    assertFails(IOException.class, "3 arrays", () -> ArrayFiles.load(folder.resolve("a.npz")));
  }

  @Test
  void aFailedSaveLeavesTheOldFileAndNoOther() throws IOException {
    Path file = folder.resolve("a.npz");
    ArrayFiles.save(file, Map.of("a", NDArray.ones(1)));
    NDArray closed = NDArray.ones(1);
    closed.close();
    assertThrows(IllegalStateException.class, () -> ArrayFiles.save(file, Map.of("a", closed)));
    assertValues(ArrayFiles.load(file), 1);
    assertEquals(List.of("a.npz"), List.of(folder.toFile().list()));
  }

  @Test
  void savingFollowsALinkAndKeepsThePermissions() throws IOException {
    Path file = folder.resolve("real.npy");
    Path link = Files.createSymbolicLink(folder.resolve("link.npy"), file.getFileName());
    ArrayFiles.save(link, NDArray.zeros(1));
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
    ArrayFiles.save(link, NDArray.ones(1));
    assertTrue(Files.isSymbolicLink(link));
    assertEquals("rw-------", PosixFilePermissions.toString(Files.getPosixFilePermissions(file)));
    assertValues(ArrayFiles.load(file), 1);
  }

  @Test
  void aFileCutShortAnywhereIsRefusedByName() throws IOException {
    ArrayFiles.save(folder.resolve("a.npy"), NDArray.ones(3));
    ArrayFiles.save(folder.resolve("a.npz"), Map.of("a", NDArray.ones(3)));
    Path cut = folder.resolve("cut");
    for (String name : List.of("a.npy", "a.npz")) {
      byte[] whole = Files.readAllBytes(folder.resolve(name));
      for (int length = 0; length < whole.length; length++) {
        Files.write(cut, Arrays.copyOf(whole, length));
        assertFails(IOException.class, "cannot load '" + cut, () -> ArrayFiles.load(cut));
      }
    }
  }

  @Test
  void aChangedByteInAZipIsNoticed() throws IOException {
    Path file = folder.resolve("a.npz");
    ArrayFiles.save(file, Map.of("a", NDArray.ones(1000)));
    byte[] bytes = Files.readAllBytes(file);
    bytes[bytes.length / 2] ^= 1;
    Files.write(file, bytes);
    assertFails(IOException.class, "checksum", () -> ArrayFiles.load(file));
  }

  @Test
  void badPathsAreNamed() {
    Path absent = folder.resolve("absent/a.npy");
    assertFails(NoSuchFileException.class, "absent/a.npy", () -> ArrayFiles.load(absent));
    assertFails(
        NoSuchFileException.class, "absent/a.npy", () -> ArrayFiles.save(absent, NDArray.ones(1)));
    assertRefused("saved as .npy", () -> ArrayFiles.save(folder.resolve("a.npz"), NDArray.ones(1)));
  }
}
