package org.ndbridge.internal;

import java.util.HexFormat;

/** Labels, names and paths come from files, and what shows them may be a terminal or a log. */
public final class Text {
  private Text() {}

  /** With Java's escapes for the characters that control a terminal, a line or its direction. */
  public static String printable(Object value) {
    StringBuilder shown = new StringBuilder();
    for (int letter : String.valueOf(value).codePoints().toArray()) {
      if (isShown(letter)) {
        shown.appendCodePoint(letter);
        continue;
      }
      for (char unit : Character.toChars(letter)) {
        shown.append("\\u").append(HexFormat.of().toHexDigits(unit));
      }
    }
    return shown.toString();
  }

  public static String quoted(Object value) {
    return "'" + printable(value) + "'";
  }

  private static boolean isShown(int letter) {
    int type = Character.getType(letter);
    return type != Character.CONTROL && type != Character.FORMAT && type != Character.SURROGATE
        && type != Character.LINE_SEPARATOR && type != Character.PARAGRAPH_SEPARATOR;
  }
}
