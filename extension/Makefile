MODULE_big = zheap
EXTENSION = zheap
# The install script, and the upgrade scripts zheap--OLD--NEW.sql.
DATA = $(wildcard sql/zheap--*.sql)
PGFILEDESC = "zheap - in-place updates with undo"

OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c)))
PG_CPPFLAGS = -I$(srcdir)/src
PG_CFLAGS = -std=gnu11 -Wno-declaration-after-statement

# On x86, GCC clears small structures with an instruction that is slow to start, ten times a row.
CLEARING = -mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign
PG_CFLAGS += $(shell $(CC) -Werror $(CLEARING) -E -x c /dev/null > /dev/null 2>&1 && echo $(CLEARING))

# A row passes through many small functions in different files. `make LTO=` does without this.
LTO = $(shell $(CC) -Werror -flto=auto -shared -x c /dev/null -o /dev/null > /dev/null 2>&1 && echo -flto=auto)
PG_CFLAGS += $(LTO)

# The JIT can inline nothing that is only called through function pointers.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# From 16 the server hides a module's own symbols. On 15 this spares their calls the indirection.
ifeq ($(PORTNAME),linux)
SHLIB_LINK += -Wl,-Bsymbolic-functions
endif

$(OBJS): $(wildcard src/*.h src/*/*.h)
