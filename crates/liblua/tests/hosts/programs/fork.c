/* A child of fork can make and use a state, whatever another thread of its parent was doing with one. */

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static atomic_int is_over;

static void use_a_state(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  GIVES("return #('x'):rep(3e5):match('x*')", "300000");
  lua_getglobal(L, "print");
  for (int turn = 0; turn < 1000; turn++) CHECK(lua_tocfunction(L, 1) != NULL);
  lua_close(L);
}

static void *keep_busy(void *unused) {
  while (!is_over) use_a_state();
  return NULL;
}

int main(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, keep_busy, NULL) == 0);
  for (int child = 0; child < 100; child++) {
    int status;
    if (fork() == 0) {
      /* Only a child that is stuck for good lasts this long. */
      alarm(60);
      use_a_state();
      _exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
  }
  is_over = 1;
  return pthread_join(thread, NULL);
}
