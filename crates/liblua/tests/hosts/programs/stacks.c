/* One state used from many native stacks, which take turns inside C functions: system threads, and then fibers. */

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <ucontext.h>

#include "check.h"

/* There are more tasks than the calls that one native stack may nest. */
enum { TASKS = 220, STACK_BYTES = 4 << 20 };

typedef struct {
  lua_State *L;
  int number, is_done;
  pthread_t thread;
  sem_t turn;
  ucontext_t fiber;
} Task;

static Task tasks[TASKS], scheduler, *running;
static int uses_fibers;

static void pass_turn(Task *from, Task *to) {
  running = to;
  if (uses_fibers) {
    swapcontext(&from->fiber, &to->fiber);
  } else {
    sem_post(&to->turn);
    sem_wait(&from->turn);
  }
}

static void wait_for_turn(void) { pass_turn(running, &scheduler); }

static int nap(lua_State *L) {
  int count = lua_gettop(L);
  wait_for_turn();
  return count;
}

static int nap_and_push(lua_State *L) {
  wait_for_turn();
  lua_pushinteger(L, luaL_checkinteger(L, 1) + 1);
  return 1;
}

static int nap_and_fail(lua_State *L) {
  wait_for_turn();
  return lua_error(L);
}

static int nap_and_yield(lua_State *L) {
  wait_for_turn();
  CHECK(lua_isyieldable(L));
  return lua_yield(L, 1);
}

static int give_top(lua_State *L, int status, lua_KContext context) { return 1; }

static int nap_and_call(lua_State *L) {
  wait_for_turn();
  lua_callk(L, 0, 1, 0, give_top);
  return 1;
}

static int nap_and_resume(lua_State *L) {
  int count;
  lua_State *child = lua_newthread(L);
  lua_pushvalue(L, 1);
  lua_xmove(L, child, 1);
  wait_for_turn();
  CHECK(lua_resume(child, L, 0, &count) == LUA_OK);
  lua_xmove(child, L, count);
  return count;
}

static const char JOB[] =
    "local wrap, yield = coroutine.wrap, coroutine.yield\n"
    "local steps = {\n"
    "  function(n) return nap(n) end,\n"
    "  function(n) return nap_and_push(n - 1) end,\n"
    "  function(n) return select(2, pcall(nap_and_fail, { n }))[1] end,\n"
    "  function(n) return wrap(function() return nap(n) end)() end,\n"
    "  function(n) return wrap(nap_and_yield)(n) end,\n"
    "  function(n) return wrap(nap_and_call)(function() yield(nap(n)) end) end,\n"
    "  function(n) return nap_and_resume(function() return nap(n) end) end,\n"
    "  function(n) return select(2, xpcall(error, nap, n)) end,\n"
    "  function(n) return tonumber((('x'):gsub('x', function() return nap(n) end))) end,\n"
    "  function(n) return select(2, pcall(function()\n"
    "    local _ <close> = setmetatable({}, { __close = nap }) error(n) end)) end,\n"
    "}\n"
    "local function descend(levels)\n"
    "  return levels == 0 and 0 or 1 + nap_and_call(function() return descend(levels - 1) end)\n"
    "end\n"
    "function job(n)\n"
    "  for i = 0, 2 do assert(steps[(n // 2 + i) % #steps + 1](n) == n) end\n"
    "  if n < 4 then collectgarbage() assert(descend(90) == 90) end\n"
    "  if n < 2 then assert(select(2, pcall(descend, 1000)):find('stack overflow')) end\n"
    "  return n\n"
    "end";

static void work(void) {
  Task *task = running;
  int count;
  lua_getglobal(task->L, "job");
  lua_pushinteger(task->L, task->number);
  int status = task->number % 2 ? lua_pcall(task->L, 1, 1, 0) : lua_resume(task->L, NULL, 1, &count);
  if (status != LUA_OK) fail(__LINE__, "a job succeeds", lua_tostring(task->L, -1));
  CHECK(lua_gettop(task->L) == 1 && lua_tointeger(task->L, 1) == task->number);
  task->is_done = 1;
}

static void *work_on_thread(void *task) {
  sem_wait(&((Task *)task)->turn);
  work();
  sem_post(&scheduler.turn);
  return NULL;
}

static void start(Task *task) {
  if (uses_fibers) {
    getcontext(&task->fiber);
    task->fiber.uc_stack.ss_sp = malloc(STACK_BYTES);
    task->fiber.uc_stack.ss_size = STACK_BYTES;
    task->fiber.uc_link = &scheduler.fiber;
    makecontext(&task->fiber, work, 0);
  } else {
    sem_init(&task->turn, 0, 0);
    CHECK(pthread_create(&task->thread, NULL, work_on_thread, task) == 0);
  }
  pass_turn(&scheduler, task);
}

static jmp_buf panicked;
static int jump_out(lua_State *L) { longjmp(panicked, 1); }

/* The host's own error is not caught by a call that is waiting on another system thread. */
static void check_panic(lua_State *L) {
  lua_atpanic(L, jump_out);
  if (setjmp(panicked) == 0) luaL_error(lua_newthread(L), "unprotected");
  lua_pop(L, 1);
}

static void run_tasks(lua_State *L) {
  unsigned seed = 1;
  OFFER(nap), OFFER(nap_and_push), OFFER(nap_and_fail), OFFER(nap_and_yield), OFFER(nap_and_call), OFFER(nap_and_resume);
  RUN(JOB);
  sem_init(&scheduler.turn, 0, 0);
  for (int number = 0; number < TASKS; number++) {
    tasks[number] = (Task){.L = lua_newthread(L), .number = number};
    luaL_ref(L, LUA_REGISTRYINDEX);
    start(&tasks[number]);
  }
  for (int left = TASKS, turns = 0; left > 0;) {
    Task *task = &tasks[rand_r(&seed) % TASKS];
    if (task->is_done) continue;
    pass_turn(&scheduler, task);
    if (++turns % 50 == 0) GIVES("return coroutine.isyieldable(), select(2, coroutine.running())", "false true");
    if (turns % 100 == 1 && !uses_fibers) check_panic(L);
    if (!task->is_done) continue;
    left--;
    if (uses_fibers) free(task->fiber.uc_stack.ss_sp);
    else pthread_join(task->thread, NULL);
  }
  /* Nothing is left over of the calls that have ended out of order. */
  GIVES("local function nest(n) return n == 0 and 0 or 1 + ('x'):gsub('x', function() return nest(n - 1) end) end\n"
        "return nest(90) + 0", "90");
  lua_gc(L, LUA_GCCOLLECT);
}

static void on_fibers(lua_State *L) {
  uses_fibers = 1;
  run_tasks(L);
}

CASES(run_tasks, on_fibers)
