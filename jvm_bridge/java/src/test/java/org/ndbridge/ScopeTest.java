package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ScopeTest extends Checks {
  @Test
  void itClosesWhatWasMadeInsideAndNothingElse() {
    NDArray outside = NDArray.ones(2);
    List<NDArray> inside;
    try (Scope inner = Scope.open()) {
      inside = Stream.generate(() -> outside.addInplace(1).negative()).limit(1000).toList();
    }
    assertTrue(inside.stream().allMatch(NDArray::isClosed));
    assertValues(outside, 1001, 1001);
  }

  @Test
  void aKeptArrayPassesToTheEnclosingScope() {
    NDArray kept;
    try (Scope inner = Scope.open()) {
      kept = inner.keep(NDArray.arange(4).slice(2, 4));
    }
    assertValues(kept, 2, 3);
    scope.close();
    assertTrue(kept.isClosed());
  }

  @Test
  void anArrayKeptFromTheOutermostScopeIsTheCallers() {
    try (NDArray kept = scope.keep(NDArray.ones(1))) {
      scope.close();
      assertValues(kept, 1);
    }
  }

  @Test
  void keepingAnotherScopesArrayChangesNothing() {
    try (NDArray free = scope.keep(NDArray.ones(1)); Scope inner = Scope.open()) {
      inner.keep(free);
      scope.close();
      assertFalse(free.isClosed());
    }
  }

  @Test
  void itIgnoresOtherThreads() {
    try (NDArray theirs = CompletableFuture.supplyAsync(() -> NDArray.ones(1)).join()) {
      scope.close();
      assertValues(theirs, 1);
    }
  }

  @Test
  void itMayBeClosedOutOfOrderOrByAnotherThread() {
    Scope middle = Scope.open();
    Scope inner = Scope.open();
    middle.close();
    NDArray first = NDArray.ones(1);
    CompletableFuture.runAsync(inner::close).join();
    NDArray second = NDArray.ones(1);
    assertTrue(first.isClosed());
    assertValues(second, 1);
    scope.close();
    assertTrue(second.isClosed());
  }
}
