package org.ndbridge.internal;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CancellationException;
import org.ndbridge.LinAlgException;

/**
 * The C ABI, as {@code ndbridge.h} describes it. Handles and addresses are not checked: the caller
 * keeps them alive for the call. Text is UTF-8.
 */
public final class Native {
  /** {@code NDB_NO_DTYPE}. The other dtypes are their enum's ordinals. */
  public static final int NO_DTYPE = -1;

  /** What a call of a function gives on failure, since it throws nothing itself. */
  public static final long FAILED = -1;

  private static final int INVALID_VALUE = 1;
  private static final int INVALID_TYPE = 2;
  private static final int INDEX_OUT_OF_RANGE = 3;
  private static final int AXIS_OUT_OF_RANGE = 4;
  private static final int OVERFLOW = 5;
  private static final int OUT_OF_MEMORY = 6;
  private static final int DIVISION_BY_ZERO = 9;
  private static final int INTERRUPTED = 12;
  private static final int LINALG_ERROR = 14;

  static {
    Libraries.load();
    // Reports a bad environment variable now, rather than in whichever op first reads it.
    runtime();
  }

  private Native() {}

  public static String text(byte[] bytes) {
    return new String(bytes, StandardCharsets.UTF_8);
  }

  /** The exception for a status. A lack of memory is an error, which is thrown at once. */
  public static RuntimeException exception(int status, String text) {
    String message = Text.printable(text);
    return switch (status) {
      case INVALID_VALUE, INVALID_TYPE -> new IllegalArgumentException(message);
      case INDEX_OUT_OF_RANGE, AXIS_OUT_OF_RANGE -> new IndexOutOfBoundsException(message);
      case OVERFLOW, DIVISION_BY_ZERO -> new ArithmeticException(message);
      case OUT_OF_MEMORY -> throw new OutOfMemoryError(message);
      case INTERRUPTED -> new CancellationException(message);
      case LINALG_ERROR -> new LinAlgException(message);
      default -> new IllegalStateException(message);
    };
  }

  /** The shim calls this for every failure but a function's. */
  private static void fail(int status, byte[] bytes) {
    throw exception(status, text(bytes));
  }

  public static native long coreAddress();

  /** The thread count, the live bytes and the cached bytes. */
  public static native long[] runtime();

  public static native byte[] isa();

  public static native void setThreads(long count);

  public static native void setCacheLimit(long bytes);

  public static native int deviceCount();

  public static native void deviceWait(int device);

  public static native void deviceTrim(int device);

  public static native long toDevice(long array, int device);

  /** Uninitialised, on the CPU. */
  public static native long emptyVector(int dtype, long length);

  /**
   * Gives the rank, and fills up to {@code room} facts: the data's address, the dtype, the device,
   * 1 if writable, the shape, then the strides.
   */
  public static native int describe(long array, long[] facts, int room);

  public static native long size(long array);

  public static native void retain(long array);

  public static native void release(long array);

  /** A handle to hold while writing through a window, so that compiled functions see the change. */
  public static native long exposeForWriting(long array);

  /** A big-endian buffer over memory that it does not keep alive. */
  public static native ByteBuffer window(long start, int bytes);

  /** The header's length, the encoding's eight bytes, 1 for Fortran order, then the shape. */
  public static native long[] npyDescribe(byte[] start, long fileBytes);

  /** A vector of elements in an encoding that {@link #npyDescribe} gave. */
  public static native long decode(long encoding, long count, byte[] data);

  public static native long npyHeader(long array);

  /** Each function's group, a dot, its name and a space, in the order of their numbers. */
  public static native byte[] functionNames();

  /** Gives an array, a bool, 0 for None, or {@link #FAILED}. {@code Call} encodes the words. */
  public static native long call(int function, long[] words, int length, int arguments);

  /** Gives arrays or integers, or null on failure. */
  public static native long[] callForList(int function, long[] words, int length, int arguments);

  public static native long callUnary(int function, long array);

  public static native long callBinary(int function, long array, int kind, long bits);

  public static native long callInto(int function, long array, int kind, long bits, long out);

  /**
   * A view at {@code count} positions, or {@link #FAILED}. Reaching into {@code index} is slow, so
   * the first position is also an argument.
   */
  public static native long at(int getItem, long array, long[] index, int count, long first);

  /** Assigns a number there. Gives 0, or {@link #FAILED}. */
  public static native long setAt(
      long array, long[] index, int count, long first, int kind, long bits);

  public static native int lastStatus();

  public static native byte[] lastMessage();

  /** 0 for a faulty manifest, which loading then explains. */
  public static native int manifestCountDtypes(long start, long bytes);

  public static native long modelBegin(int dtype);

  public static native void modelAllowWinograd(long model);

  public static native void modelSetDevice(long model, int device);

  public static native byte[] modelWanted(long model);

  public static native void modelSupply(long model, long start, long bytes);

  public static native void modelSupplyArray(long model, long array);

  /** The dtype; how many inputs, outputs and labels; then each port's dtype, rank and shape. */
  public static native long[] modelNumbers(long model);

  /** The form of boxes, each port's name and layout, then the labels, each ended by a zero byte. */
  public static native byte[] modelTexts(long model);

  public static native int modelDtypeFor(long model, long[] inputs);

  public static native long[] modelRun(long model, long[] inputs, int outputCount);

  /**
   * Replaces each input's row by an output's. A row has the dtype {@code floats}, or longs if its
   * port has no floats. Reaching into {@code rows} is slow, so the first input and its length are
   * also arguments, and the first output is returned instead. {@code firstShape} is null unless
   * that input has more lengths to settle than one.
   */
  public static native Object modelRunRows(
      long model, int floats, Object[] rows, Object first, int firstLength, long[] firstShape);

  public static native long[] modelRunImage(long model, long pixels, int outputCount);

  public static native long modelPreprocess(long model, long pixels);

  public static native void modelCheckClassifier(long model);

  /** The index and then the probability of each of each sample's best classes. */
  public static native double[] modelClassify(long model, long batch, long topK);

  /** The same for one sample, given as a row of {@link #modelRunRows} is. */
  public static native double[] modelClassifyRow(
      long model, int floats, Object row, int length, long[] shape, long topK);

  /** A row for each object: its class, its score and the four sides of its box. */
  public static native long modelDetect(long model, long image, boolean prepared, double threshold);

  public static native void modelRelease(long model);

  public static native byte[] imageFormat(byte[] start);

  public static native void imageCheckSize(long height, long width);

  public static native long imageFromSamples(long samples, byte[] colours, boolean premultiplied);

  public static native long imageToRgb(long pixels, byte[] alpha);

  public static native long imageResize(long pixels, long height, long width, byte[] filter);

  /** The number of parts, and the orientation. */
  public static native long[] tiffNumbers(long file, long bytes);

  public static native byte[] tiffCompression(long file, long bytes);

  public static native long[] tiffSplit(long file, long bytes, int partCount);

  public static native long tiffJoin(long file, long bytes, long[] unpacked);
}
