package org.ndbridge;

import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The engine words a function's failure as Python would. This words it as Java would. */
final class Messages {
  private static final Pattern FUNCTION = Pattern.compile("^[a-z0-9_]+: ");
  /** Quoted text, which is the caller's own; a shape; or a word. */
  private static final Pattern PARTS =
      Pattern.compile("(?<!\\w)'[^']*'|\\((?:-?\\d+(?:, -?\\d+)*+,?)?\\)|None or \\.|\\w+");

  private static final Pattern UNDERSCORE = Pattern.compile("(?<=[a-z])_([a-z0-9])");

  private Messages() {}

  static String inJava(String message, String function) {
    String named = FUNCTION.matcher(message).replaceFirst(function + ": ");
    return PARTS.matcher(named).replaceAll(part -> Matcher.quoteReplacement(translated(part)));
  }

  private static String translated(MatchResult found) {
    String part = found.group();
    if (part.startsWith("'")) {
      return part;
    }
    if (part.startsWith("(")) {
      return "[" + part.substring(1, part.length() - (part.endsWith(",)") ? 2 : 1)) + "]";
    }
    return switch (part) {
      case "None" -> "null";
      case "True", "False" -> part.toLowerCase(Locale.ROOT);
      default -> camelCase(part);
    };
  }

  private static String camelCase(String word) {
    return Table.SPELLINGS.stream()
        .filter(word::equalsIgnoreCase)
        .findFirst()
        .orElse(UNDERSCORE.matcher(word).replaceAll(at -> at.group(1).toUpperCase(Locale.ROOT)));
  }
}
