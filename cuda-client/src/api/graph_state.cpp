#include "api/graph_state.h"

#include "api/user_objects.h"

namespace yonder {

void Holdings::add(const Holdings& other) {
  recordedEvents.insert(other.recordedEvents.begin(), other.recordedEvents.end());
  awaitedWords.insert(other.awaitedWords.begin(), other.awaitedWords.end());
  allocated.insert(other.allocated.begin(), other.allocated.end());
  freed.insert(other.freed.begin(), other.freed.end());
}

void GraphState::onForget(Call& call) {
  for (auto [object, count] : std::exchange(references, {})) releaseUserObject(call, object, count);
}

void ExecState::onForget(Call& call) { releaseAfterLaunches(call, *this); }

GraphState& graphStateOf(Call& call, uint32_t graphOrNode) {
  Object* object = &call.session.objects.at(graphOrNode);
  while (object->owner != 0) object = &call.session.objects.at(object->owner);
  return object->state<GraphState>();
}

void inherit(Call& call, GraphState& heir, const GraphState& source) {
  if (&heir == &source) return;
  heir.holdings.add(source.holdings);
  for (auto [object, count] : source.references) {
    retainUserObject(call, object, count);
    heir.references[object] += count;
  }
}

void inherit(Call& call, ExecState& heir, const GraphState& source) {
  heir.holdings.add(source.holdings);
  for (auto [object, count] : source.references) heir.userObjects.insert(userObject(call, object));
}

void noteRecordedBy(Call& call, uint32_t graph, Event& event) {
  event.recordedByGraph = true;
  graphStateOf(call, graph).holdings.recordedEvents.insert(event.id);
}

}  // namespace yonder
