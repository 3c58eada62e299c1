# make PROTOS=<exported .proto files> OUT=<build folder>
ifeq ($(and $(PROTOS),$(OUT)),)
$(error set PROTOS and OUT)
endif

# Only what the game uses, which keeps the build short.
SERVICES := actorpool/v1/pool actorpool/workers/FindPath_typed
MESSAGES := $(SERVICES) actorpool/v1/status actorpool/game/v1/grid actorpool/game/v1/path
STUBS := $(MESSAGES:%=$(OUT)/%.pb.cc) $(SERVICES:%=$(OUT)/%.grpc.pb.cc)

COMPILE := $(CXX) -std=c++17 -isystem $(OUT) $(shell pkg-config --cflags grpc++ protobuf) $(CXXFLAGS)

$(OUT)/game: $(OUT)/game.o $(STUBS:.cc=.o)
	$(CXX) -o $@ $^ $(shell pkg-config --libs grpc++ protobuf)

$(OUT)/game.o: game.cc $(wildcard *.h) $(STUBS)
	$(COMPILE) -Wall -Wextra -Werror -c -o $@ $<

$(STUBS:.cc=.o): %.o: %.cc
	$(COMPILE) -c -o $@ $<

$(STUBS) &: $(MESSAGES:%=$(PROTOS)/%.proto)
	mkdir -p $(OUT)
	protoc -I$(PROTOS) --cpp_out=$(OUT) --grpc_out=$(OUT) \
	  --plugin=protoc-gen-grpc="$$(command -v grpc_cpp_plugin)" $^
