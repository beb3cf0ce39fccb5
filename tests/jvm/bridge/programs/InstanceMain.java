public class InstanceMain {
  void main() {
    System.out.println("instance");
  }
}
