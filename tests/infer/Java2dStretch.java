import java.awt.image.BufferedImage;

/** For each "height,width,newHeight,newWidth", prints the rows and the columns that are kept. */
public class Java2dStretch {
  public static void main(String[] cases) {
    for (String text : cases) {
      int[] sides = java.util.Arrays.stream(text.split(",")).mapToInt(Integer::parseInt).toArray();
      BufferedImage source = new BufferedImage(sides[1], sides[0], BufferedImage.TYPE_3BYTE_BGR);
      for (int y = 0; y < sides[0]; y++) {
        for (int x = 0; x < sides[1]; x++) {
          source.setRGB(x, y, y << 12 | x);
        }
      }
      BufferedImage result = new BufferedImage(sides[3], sides[2], BufferedImage.TYPE_INT_RGB);
      result.createGraphics().drawImage(source, 0, 0, sides[3], sides[2], null);
      StringBuilder line = new StringBuilder();
      for (int y = 0; y < sides[2]; y++) {
        line.append(result.getRGB(0, y) >> 12 & 0xfff).append(' ');
      }
      for (int x = 0; x < sides[3]; x++) {
        line.append(result.getRGB(x, 0) & 0xfff).append(' ');
      }
      System.out.println(line);
    }
  }
}
