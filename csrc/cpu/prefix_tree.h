// Label sequences as the nodes of a tree, one node for each. A node lives while it is held or has children,
// so a prefix that is made again is the parent of those that grew from it before.
#pragma once

#include <algorithm>
#include <cstdint>
#include <new>
#include <vector>

namespace alignd::cpu {

class PrefixTree {
 public:
  static constexpr int32_t kNone = -1, kRoot = 0;

  struct Node {
    int32_t parent, label;  // kNone at the root
    int32_t users;          // its children and holders
    int32_t next;           // in its hash bucket, or among the free nodes
    int32_t rank;           // for the holder: its place in the beam, or kNone
  };

  Node& operator[](int32_t node) { return nodes_[node]; }

  int32_t find(int32_t parent, int32_t label) {
    int32_t node = bucket(parent, label);
    while (node != kNone && (nodes_[node].parent != parent || nodes_[node].label != label)) {
      node = nodes_[node].next;
    }
    return node;
  }

  // A child that `find` did not find. Nobody holds it yet.
  int32_t add(int32_t parent, int32_t label) {
    if (free_ == kNone) grow();
    const int32_t node = free_;
    free_ = nodes_[node].next;
    nodes_[node] = {parent, label, 0, kNone, kNone};
    link(node);
    hold(parent);
    return node;
  }

  void hold(int32_t node) { ++nodes_[node].users; }

  void release(int32_t node) {
    for (; --nodes_[node].users == 0 && node != kRoot; node = nodes_[node].parent) {
      int32_t* place = &bucket(nodes_[node].parent, nodes_[node].label);
      while (*place != node) place = &nodes_[*place].next;
      *place = nodes_[node].next;
      nodes_[node].next = free_;
      free_ = node;
    }
  }

  std::vector<int32_t> labels(int32_t node) const {
    std::vector<int32_t> found;
    for (; node != kRoot; node = nodes_[node].parent) found.push_back(nodes_[node].label);
    std::reverse(found.begin(), found.end());
    return found;
  }

 private:
  int32_t& bucket(int32_t parent, int32_t label) {
    const uint64_t key = uint64_t(parent) << 32 | uint32_t(label);
    return buckets_[key * 0x9e3779b97f4a7c15u >> (64 - bits_)];
  }

  void link(int32_t node) {
    int32_t& first = bucket(nodes_[node].parent, nodes_[node].label);
    nodes_[node].next = first;
    first = node;
  }

  // Doubles the nodes, all of which are in use. There are four buckets for each.
  void grow() {
    if (nodes_.size() > INT32_MAX / 4) throw std::bad_alloc();
    const int32_t used = nodes_.size();
    nodes_.resize(2 * used);
    buckets_.assign(size_t{1} << ++bits_, kNone);
    for (int32_t node = 1; node < used; ++node) link(node);
    for (int32_t node = 2 * used - 1; node >= used; --node) nodes_[node].next = free_, free_ = node;
  }

  std::vector<Node> nodes_{{kNone, kNone, 0, kNone, kNone}};
  int bits_ = 2;
  std::vector<int32_t> buckets_ = std::vector<int32_t>(4, kNone);
  int32_t free_ = kNone;
};

}  // namespace alignd::cpu
