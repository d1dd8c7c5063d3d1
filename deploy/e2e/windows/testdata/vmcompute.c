/* Stands in for vmcompute.dll. HNSCall answers a request for the networks with the text of C:\hns.json. */
#include <windows.h>
#include <stdio.h>

__declspec(dllexport) HRESULT WINAPI HNSCall(PCWSTR method, PCWSTR path, PCWSTR request, PWSTR *answer) {
  char text[4096] = {0};
  if (wcscmp(method, L"GET") || wcscmp(path, L"/networks/") || *request) return E_INVALIDARG;
  FILE *file = fopen("C:\\hns.json", "rb");
  if (!file) return E_ACCESSDENIED;
  fread(text, 1, sizeof text - 1, file);
  fclose(file);
  *answer = CoTaskMemAlloc(sizeof text * sizeof(WCHAR));
  MultiByteToWideChar(CP_UTF8, 0, text, -1, *answer, sizeof text);
  return S_OK;
}
